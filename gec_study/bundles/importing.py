"""Writes a verified bundle's runs to one's own MLflow, marked as their owner's."""

import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict, astuple
from functools import partial
from pathlib import Path
from typing import Any

from gec_study.bundles.contents import key_of
from gec_study.bundles.verifying import Verification
from gec_study.errors import GecStudyError
from gec_study.home.home import Home
from gec_study.steps.locks import locked
from gec_study.study.keys import from_key
from gec_study.study.results import IMPORTED, StudyResults, SystemResults
from gec_study.tracking import log_batches
from gec_study.tracking.client import connect, reaching
from gec_study.tracking.log_batches import LogBatch
from gec_study.tracking.records import STATUS, STUDY, Record
from gec_study.tracking.run_record import PREFIX
from gec_study.tracking.writer import Tracker
from gec_study.user_code.source import digest

BUNDLE_TAG = f"{PREFIX}bundle"


def import_bundle(verified: Verification, owner: str, home: Home) -> tuple[str, bool]:
    """Gives the study's name here, and whether the home had it already."""
    study, own = verified.study, home.tracking_uri == home.own_tracking_uri
    outputs = verified.contents.outputs
    identity = digest(study.run_id, sorted((key, each.sha256) for key, each in outputs.items()))
    if own:
        home.open()
    with reaching(home), locked(home.root / "imports.lock") if own else nullcontext():
        client = connect(home)
        earlier = client.search_experiments(filter_string=f"tags.`{BUNDLE_TAG}` = '{identity}'")
        name = earlier[0].name if earlier else f"{study.name} (from {owner})"
        if earlier:
            owner = earlier[0].tags[f"{PREFIX}owner"]
        elif (taken := client.get_experiment_by_name(name)) and BUNDLE_TAG in taken.tags:
            raise GecStudyError(f"This home holds another bundle as {name}. Give another --name.")
        tracker = Tracker(home, name)
        if not earlier:
            for tag, value in {f"{PREFIX}owner": owner, BUNDLE_TAG: identity}.items():
                client.set_experiment_tag(tracker.experiment_id, tag, value)
        tracker.write(_parent(study, name, owner))
        for system in (each for each in study.systems if each.role != IMPORTED):
            for record in _records(system, verified, owner):
                tracker.write(record)
    return name, bool(earlier)


def _parent(study: StudyResults, name: str, owner: str) -> Record:
    facts: dict[str, Any] = {
        "role": STUDY,
        "owner": owner,
        "kind": study.kind,
        "criteria": asdict(study.criteria),
    }
    kept = ("winner", "tested_winners", "grid_size", "design", "compute")
    facts |= {each: getattr(study, each) for each in kept}
    facts |= {
        each: list(map(astuple, getattr(study, each)))
        for each in ("axes", "datasets", "space_changes")
    }
    facts |= {f"version.{library}": version for library, version in study.provenance.items()}
    facts["tests"] = list(map(from_key, study.tests))
    facts["conditions"] = [each.name for each in study.having("condition")]
    return Record(
        STUDY, name, "FINISHED" if study.state == "finished" else "KILLED", None, facts=facts
    )


def _records(system: SystemResults, verified: Verification, owner: str) -> Iterator[Record]:
    status = STATUS.get(system.state, "KILLED")
    kept = (
        "role",
        "point",
        "origin",
        "baseline",
        "failure",
        "pruned",
        "number",
        "values",
        "settings",
    )
    facts: dict[str, Any] = {name: getattr(system, name) for name in kept}
    facts |= {"entry": system.name, "seeds": system.planned_seeds, "owner": owner}
    params = {log_batches.as_name(name): value for name, value in system.settings.items()}
    top = Record(f"entry/{system.name}", system.name, status, params=params, facts=facts)
    if len(system.runs) > 1:
        yield top
    cost = LogBatch(time.time(), log_batches.cost_metrics(dict(system.cost)))
    for index, (seed, run_id) in enumerate(system.runs.items()):
        record = top
        if len(system.runs) > 1:
            about = {"role": "seed", "entry": system.name, "owner": owner}
            record = Record(
                f"{top.id}/{seed}", f"{system.name}, seed {seed}", status, top.id, params, about
            )
        record.facts |= {"seed": seed, "described": verified.contents.settings.get(run_id, {})}
        record.facts |= {"members": system.members, "stages": list(map(asdict, system.stages))}
        record.facts |= {"tried": system.tried[index]} if index < len(system.tried) else {}
        record.batches["cost"] = partial(_given, cost)
        for split, results in system.results.items():
            for result in (each for each in results if each.run_id == run_id):
                if scores := verified.scores.get(key_of(result)):
                    record.batches[split] = partial(
                        log_batches.of_scores, split, scores, time.time()
                    )
        yield record


def _given(batch: LogBatch, scratch: Path) -> LogBatch:
    return batch
