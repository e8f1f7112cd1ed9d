"""Reads a study back from MLflow. It needs neither the step store nor Optuna's database."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, ViewType

from gec_study.errors import GecStudyError
from gec_study.home.home import Home
from gec_study.settings import hint
from gec_study.study.criteria import Criteria
from gec_study.study.entry import BEFORE_FINE_TUNING
from gec_study.study.keys import to_key
from gec_study.study.results import (
    BEA_TEST,
    IMPORTED,
    Axis,
    Basis,
    DatasetSize,
    SpaceChange,
    StudyResults,
    SystemResults,
)
from gec_study.tracking.archive import MlflowArchive
from gec_study.tracking.client import all_runs, existing_store, ui_address
from gec_study.tracking.read_runs import system_of
from gec_study.tracking.run_record import PREFIX, record_of

STATES = {"FINISHED": "finished", "FAILED": "failed", "KILLED": "stopped"}
_PRUNING = ("prune_after", "pruner")


class NoParentRun(GecStudyError):
    """The study has only just begun, or its parent run was deleted."""


def study_names(home: Home) -> list[str]:
    with existing_store(home) as client:
        return list(_experiments(client))


def read_own_systems(names: Iterable[str], home: Home) -> Iterator[StudyResults]:
    """Each study without the imported systems. One that has no parent run yet is left out."""
    with existing_store(home) as client:
        experiments = _experiments(client)
        for name in experiments.keys() & set(names):
            with suppress(NoParentRun):
                yield _read(client, experiments[name])


def read_study(name: str, home: Home) -> StudyResults:
    """The study as it stands, with the imported systems that were scored on its sets."""
    with existing_store(home) as client:
        experiments = _experiments(client)
        if name not in experiments:
            known = hint(name, experiments) if experiments else "Run a study first."
            raise GecStudyError(f"MLflow holds no study named {name!r}. {known}")
        study = replace(_read(client, experiments[name]), mlflow_url=ui_address(home))
        if name == IMPORTED or IMPORTED not in experiments:
            return study
        outside = _read(client, experiments[IMPORTED]).systems
    splits = {
        split: found[0].basis
        for system in study.systems
        for split, found in system.results.items()
        if not split.startswith(f"{BEFORE_FINE_TUNING}/")
    }
    joined = [_under_splits(system, splits) for system in outside]
    return replace(study, systems=[*study.systems, *(each for each in joined if each.results)])


def _experiments(client: MlflowClient) -> dict[str, Experiment]:
    # Names are matched here, so that none is ever part of a query.
    page = client.search_experiments(order_by=["creation_time"])
    found = list(page)
    while page.token:
        page = client.search_experiments(order_by=["creation_time"], page_token=page.token)
        found += page
    return {each.name: each for each in found if f"{PREFIX}format" in each.tags}


def _read(client: MlflowClient, experiment: Experiment) -> StudyResults:
    runs = sorted(all_runs(client, experiment.experiment_id), key=lambda run: run.info.start_time)
    records = {run.info.run_id: record_of(run) for run in runs}
    by_role: dict[str, list[Run]] = defaultdict(list)
    by_entry: dict[str, list[Run]] = defaultdict(list)
    for run, record in zip(runs, records.values(), strict=True):
        by_role[record.get("role", "")].append(run)
        if "entry" in record:
            by_entry[record["entry"]].append(run)
    if not by_role["study"]:
        raise NoParentRun(
            f"{experiment.name} has no parent run in MLflow. If it has just begun, try again in a "
            "moment; if the run was deleted, run the study again."
        )
    parent, shared = by_role["study"][0], {run.info.run_id: run for run in by_role["shared"]}
    record = records[parent.info.run_id]
    systems = [each for group in by_entry.values() if (each := _system(group, records, shared))]
    systems.sort(key=lambda system: _position(system, record.get("conditions", [])))
    tests = [to_key(name) for name in record.get("tests", ())]
    if record["kind"] == IMPORTED:
        tests = sorted({split for each in systems for split in each.results})
    elif BEA_TEST not in tests and any(BEA_TEST in each.results for each in systems):
        tests.append(BEA_TEST)
    # Not those that the study has since written again.
    present = {each.get("id") for each in records.values()}
    gone = map(record_of, all_runs(client, experiment.experiment_id, ViewType.DELETED_ONLY))
    lost = [each for each in gone if "entry" in each and each.get("id") not in present]
    whole = {each["entry"] for each in lost if each["role"] != "seed"}
    seeds = (f"{each['entry']}, seed {each['seed']}" for each in lost if each["entry"] not in whole)
    return StudyResults(
        experiment.name,
        record["kind"],
        STATES.get(parent.info.status, "running"),
        experiment.experiment_id,
        parent.info.run_id,
        systems,
        MlflowArchive(client),
        axes=[Axis(name, ends and tuple(ends), log) for name, ends, log in record.get("axes", ())],
        tests=tests,
        winner=record.get("winner", ""),
        tested_winners=record.get("tested_winners", []),
        provenance={
            key.removeprefix("version."): value
            for key, value in sorted(record.items())
            if key == "commit" or key.startswith("version.")
        },
        datasets=[DatasetSize(*row) for row in record.get("datasets", ())],
        deleted=sorted({*whole, *seeds}),
        winner_is_lost=any(each["entry"] == record.get("winner") for each in lost),
        grid_size=record.get("grid_size", 0),
        criteria=Criteria(**record.get("criteria", {})),
        space_changes=[SpaceChange(*row) for row in record.get("space_changes", ())],
        design=record.get("design", {}) | {n: record[n] for n in _PRUNING if record.get(n)},
        compute=record.get("compute", {}),
        owner=record.get("owner", ""),
    )


def _system(
    runs: list[Run], records: dict[str, Any], shared: dict[str, Run]
) -> SystemResults | None:
    """With several seeds, the top run holds only their means."""
    seeds = [run for run in runs if records[run.info.run_id]["role"] == "seed"]
    if not (tops := [run for run in runs if records[run.info.run_id]["role"] != "seed"]):
        return None
    pruned = records[tops[0].info.run_id].get("pruned")
    state = "pruned" if pruned else STATES.get(tops[0].info.status, "running")
    return system_of(tops[0], seeds or tops, state, shared)


def _position(system: SystemResults, conditions: list[str]) -> tuple[int, int]:
    """Conditions as the study lists them and trials by number, not as workers took them."""
    if (name := system.origin or system.name) in conditions:
        return 0, conditions.index(name)
    return (1, system.number) if system.role == "trial" else (2, 0)


def _under_splits(system: SystemResults, splits: dict[str, Basis]) -> SystemResults:
    """Its results under a study's own names for the same sets, so "bea-dev" may become "dev"."""
    results = {}
    for split, wanted in splits.items():
        for found in system.results.values():
            basis = found[0].basis
            same_set = basis.gold_hash == wanted.gold_hash or basis.gold == wanted.gold
            if (
                same_set
                and basis.metric == wanted.metric
                and (basis == wanted or split not in results)
            ):
                results[split] = found
    return replace(system, results=results)
