"""Turns MLflow's runs back into systems: the inverse of records.py and log_batches.py."""

from collections import defaultdict
from statistics import fmean

from mlflow.entities import Run

from gec_study.scoring.scores import Counts, Measure
from gec_study.study.budgets import Stage
from gec_study.study.keys import from_key
from gec_study.study.results import VARIED, Basis, PseudoCorpus, Result, SystemResults
from gec_study.tracking.log_batches import COUNTS
from gec_study.tracking.records import STEP_VALUES
from gec_study.tracking.run_record import record_of


def system_of(top: Run, members: list[Run], state: str, shared: dict[str, Run]) -> SystemResults:
    """`members` are the runs of its seeds, which is `top` itself if there is only one."""
    record = record_of(top)
    unordered = {record_of(run).get("seed"): run for run in members}
    seeds = {seed: unordered[seed] for seed in sorted(unordered, key=lambda seed: seed or 0)}
    records, results = list(map(record_of, seeds.values())), defaultdict(list)
    for result in (result for run in seeds.values() for result in results_of(run)):
        results[result.folder].append(result)
    return SystemResults(
        record["entry"],
        record["role"],
        state,
        top.info.run_id,
        {seed: run.info.run_id for seed, run in seeds.items()},
        dict(results),
        record.get("seeds", 1),
        record.get("point", {}),
        record.get("origin", ""),
        record.get("baseline", ""),
        record.get("failure", ""),
        pseudo={seed: corpora for seed, run in seeds.items() if (corpora := _pseudo(run, shared))},
        settings=record.get("settings", {}),
        cost=_means(members, "cost/"),
        stages=[Stage(**s) for s in records[0].get("stages", ())],
        logged=_means(members, f"{STEP_VALUES}/"),
        number=record.get("number") or 0,
        curves=list(records[0].get("curve_ends", ())),
        pruned=record.get("pruned", ""),
        members=records[0].get("members", ()),
        values=record.get("values", {}),
        tried=[each["tried"] for each in records if "tried" in each],
        score_keys=[each["step"] for each in records if "step" in each],
    )


def results_of(run: Run) -> list[Result]:
    record, metrics, results = record_of(run), run.data.metrics, []
    for split in [key.removeprefix("metric/") for key in record if key.startswith("metric/")]:
        gold, gold_hash, metric, signature = (
            record.get(f"{key}/{split}", "") for key in ("gold", "gold_hash", "metric", "signature")
        )
        basis = Basis(gold, gold_hash, metric, signature, Measure(*record[f"measure/{split}"]))
        if (value := metrics.get(f"{split}/{basis.measure.key}")) is None:
            continue
        # MLflow cannot forget a metric, so a run that was scored again may hold stale types.
        types = sorted(record.get(f"types/{split}", ()))
        by_type = {from_key(key): _counts(metrics, split, f"/{key}") for key in types}
        total = _counts(metrics, split) if f"{split}/tp" in metrics else None
        found = record.get("seed"), split, basis, value, total, by_type
        results.append(Result(run.info.run_id, *found, record.get(f"outputs/{split}", VARIED)))
    return results


def _means(runs: list[Run], prefix: str) -> dict[str, float]:
    """Of each metric under `prefix`, over those of the runs that logged it."""
    found = defaultdict(list)
    for key, value in (item for run in runs for item in run.data.metrics.items()):
        if key.startswith(prefix):
            found[key.removeprefix(prefix)].append(value)
    return {name: fmean(values) for name, values in sorted(found.items())}


def _counts(metrics: dict[str, float], split: str, suffix: str = "") -> Counts:
    return Counts(*(int(metrics.get(f"{split}/{count}{suffix}", 0)) for count in COUNTS))


def _pseudo(run: Run, shared: dict[str, Run]) -> list[PseudoCorpus]:
    return [
        PseudoCorpus(run_id, int(shared[run_id].data.metrics["pseudo/pairs"]))
        for run_id in record_of(run).get("came_from", ())
        if run_id in shared and "pseudo/pairs" in shared[run_id].data.metrics
    ]
