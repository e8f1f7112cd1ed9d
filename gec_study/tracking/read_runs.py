"""Turns MLflow's runs back into systems: the inverse of records.py and log_batches.py."""

import json
from collections import defaultdict
from dataclasses import replace
from statistics import fmean

from mlflow.entities import Run

from gec_study.scoring.scores import Counts
from gec_study.study.budgets import Stage
from gec_study.study.keys import from_key
from gec_study.study.results import Basis, PseudoCorpus, Result, System
from gec_study.tracking.client import PREFIX
from gec_study.tracking.log_batches import COUNTS


def own_tags(run: Run) -> dict[str, str]:
    return {k.removeprefix(PREFIX): v for k, v in run.data.tags.items() if k.startswith(PREFIX)}


def system_of(top: Run, members: list[Run], state: str, shared: dict[str, Run]) -> System:
    """`members` are the runs of its seeds, which is `top` itself if there is only one."""
    tags = own_tags(top)
    seeds = {_seed(run): run for run in sorted(members, key=lambda run: _seed(run) or 0)}
    results = defaultdict(list)
    for run in seeds.values():
        for result in results_of(run):
            results[result.folder].append(result)
    planned = 1 if tags["role"] == "ensemble" else top.data.params.get("seeds", "").count(",") + 1
    return System(
        tags["entry"],
        tags["role"],
        state,
        top.info.run_id,
        {seed: run.info.run_id for seed, run in seeds.items()},
        dict(results),
        planned,
        json.loads(tags.get("point", "{}")),
        tags.get("origin", ""),
        tags.get("baseline", ""),
        tags.get("failure", ""),
        {seed: corpora for seed, run in seeds.items() if (corpora := _pseudo(run, shared))},
        params=top.data.params,
        cost=_cost(members),
        stages=_stages(next(iter(seeds.values()), top)),
    )


def results_of(run: Run) -> list[Result]:
    tags, metrics = own_tags(run), run.data.metrics
    results = []
    for split in [key.removeprefix("metric/") for key in tags if key.startswith("metric/")]:
        described = (tags.get(f"{key}/{split}", "") for key in ("gold", "gold_hash", "metric"))
        gold, gold_hash, metric = described
        basis = Basis(gold, gold_hash, metric, tags.get(f"signature/{split}", ""))
        value = metrics.get(f"{split}/f05", metrics.get(f"{split}/{metric}"))
        if value is None:
            continue
        keys = [key.rpartition("/")[2] for key in metrics if key.startswith(f"{split}/tp/")]
        # MLflow cannot forget a metric, so a run that was scored again may hold stale types.
        current = json.loads(tags.get(f"types/{split}", "null"))
        by_type = {
            from_key(key): _counts(metrics, split, f"/{key}")
            for key in sorted(keys if current is None else current)
        }
        total = _counts(metrics, split) if f"{split}/tp" in metrics else None
        result = Result(run.info.run_id, _seed(run), split, basis, value, total, by_type)
        results.append(replace(result, outputs=tags.get(f"outputs/{split}", "")))
    return results


def _stages(run: Run) -> list[Stage]:
    return [Stage(**stage) for stage in json.loads(own_tags(run).get("stages", "[]"))]


def _cost(runs: list[Run]) -> dict[str, float]:
    """The mean over those of its seeds that logged each."""
    found = defaultdict(list)
    for run in runs:
        for key, value in run.data.metrics.items():
            if key.startswith("cost/"):
                found[key.removeprefix("cost/")].append(value)
    return {name: fmean(values) for name, values in found.items()}


def _counts(metrics: dict[str, float], split: str, suffix: str = "") -> Counts:
    return Counts(*(int(metrics.get(f"{split}/{count}{suffix}", 0)) for count in COUNTS))


def _seed(run: Run) -> int | None:
    return int(seed) if (seed := run.data.tags.get(f"{PREFIX}seed")) else None


def _pseudo(run: Run, shared: dict[str, Run]) -> list[PseudoCorpus]:
    sources = json.loads(run.data.tags.get(f"{PREFIX}came_from", "[]"))
    return [
        PseudoCorpus(run_id, int(shared[run_id].data.metrics["pseudo/pairs"]))
        for run_id in sources
        if run_id in shared and "pseudo/pairs" in shared[run_id].data.metrics
    ]
