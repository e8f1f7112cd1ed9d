"""Reads a study back from MLflow. It needs neither the step store nor Optuna's database."""

import json
import re
from collections import defaultdict
from dataclasses import replace

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, ViewType

from gec_study.errors import GecStudyError
from gec_study.home.home import Home
from gec_study.settings import hint
from gec_study.study.entry import BEFORE_FINE_TUNING
from gec_study.study.keys import to_key
from gec_study.study.results import (
    BEA_TEST,
    IMPORTED,
    Axis,
    Basis,
    DatasetSize,
    StudyResults,
    System,
)
from gec_study.tracking.archive import MlflowArchive
from gec_study.tracking.client import PREFIX, all_runs, existing_store, ui_address
from gec_study.tracking.read_runs import own_tags, system_of

FORMAT = 1
NUMBER = r"-?\d[\d.e+-]*"
STATES = {"FINISHED": "finished", "FAILED": "failed", "KILLED": "stopped"}


def study_names(home: Home) -> list[str]:
    with existing_store(home) as client:
        return list(_experiments(client))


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
    if int(experiment.tags[f"{PREFIX}format"]) > FORMAT:
        raise GecStudyError(f"A later release wrote {experiment.name}. Upgrade gec-study.")
    runs = sorted(all_runs(client, experiment.experiment_id), key=lambda run: run.info.start_time)
    by_role: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        by_role[run.data.tags.get(f"{PREFIX}role", "")].append(run)
    if not by_role["study"]:
        raise GecStudyError(
            f"{experiment.name} has no parent run in MLflow. If it has just begun, try again in a "
            "moment; if the run was deleted, run the study again."
        )
    parent, tags = by_role["study"][0], own_tags(by_role["study"][0])
    systems = _systems(runs, {run.info.run_id: run for run in by_role["shared"]})
    order = json.loads(tags.get("conditions", "[]"))
    systems.sort(key=lambda system: _place(system, order))
    tests = [to_key(name) for name in json.loads(tags.get("tests", "[]"))]
    if tags["kind"] == IMPORTED:
        tests = sorted({split for each in systems for split in each.results})
    elif BEA_TEST not in tests and any(BEA_TEST in each.results for each in systems):
        tests.append(BEA_TEST)
    return StudyResults(
        experiment.name,
        tags["kind"],
        STATES.get(parent.info.status, "running"),
        experiment.experiment_id,
        parent.info.run_id,
        systems,
        MlflowArchive(client),
        axes=[_axis(name, parent) for name in json.loads(tags.get("dimensions", "[]"))],
        tests=tests,
        winner=tags.get("winner", ""),
        tested_winners=json.loads(tags.get("tested_winners", "[]")),
        provenance={
            key.removeprefix("version."): value
            for key, value in sorted(tags.items())
            if key == "commit" or key.startswith("version.")
        },
        datasets=[DatasetSize(*row) for row in json.loads(tags.get("datasets", "[]"))],
        deleted=_deleted(client, experiment, runs),
    )


def _deleted(client: MlflowClient, experiment: Experiment, active: list[Run]) -> list[str]:
    """Not those that the study has since written again."""
    present = {own_tags(run).get("id") for run in active}
    gone = map(own_tags, all_runs(client, experiment.experiment_id, ViewType.DELETED_ONLY))
    lost = [tags for tags in gone if "entry" in tags and tags.get("id") not in present]
    whole = {tags["entry"] for tags in lost if tags["role"] != "seed"}
    seeds = (f"{t['entry']}, seed {t.get('seed')}" for t in lost if t["entry"] not in whole)
    return sorted({*whole, *seeds})


def _systems(runs: list[Run], shared: dict[str, Run]) -> list[System]:
    by_entry: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        if entry := run.data.tags.get(f"{PREFIX}entry"):
            by_entry[entry].append(run)
    systems = []
    for group in by_entry.values():
        tops = [run for run in group if run.data.tags[f"{PREFIX}role"] != "seed"]
        if tops:
            # With several seeds, the top run holds only their means.
            members = [run for run in group if run.data.tags[f"{PREFIX}role"] == "seed"] or tops
            state = STATES.get(tops[0].info.status, "running")
            state = "pruned" if own_tags(tops[0]).get("pruned") else state
            systems.append(system_of(tops[0], members, state, shared))
    return systems


def _place(system: System, conditions: list[str]) -> tuple[int, int]:
    """Conditions as the study lists them and trials by number, not as workers took them."""
    if (name := system.origin or system.name) in conditions:
        return 0, conditions.index(name)
    return (1, int(system.name.split()[-1])) if system.role == "trial" else (2, 0)


def _axis(name: str, parent: Run) -> Axis:
    described = parent.data.params.get(f"space.{name}", "")
    if ends := re.match(r"(?:Float|Int)\(low=([^,]+), high=([^,)]+)", described):
        return Axis(name, (float(ends[1]), float(ends[2])), "log=True" in described)
    if numbers := re.fullmatch(rf"Choice\(values=\(({NUMBER}(?:, {NUMBER})+)\)\)", described):
        values = [float(value) for value in numbers[1].split(",")]
        low, high = min(values), max(values)
        return Axis(name, (low, high), log=low > 0 and high / low >= 100)
    return Axis(name)


def _under_splits(system: System, splits: dict[str, Basis]) -> System:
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
