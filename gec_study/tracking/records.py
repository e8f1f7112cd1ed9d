"""What MLflow should hold for a study, its entries and its shared steps."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gec_study.credentials import masked_data
from gec_study.steps.best_settings import read_tried
from gec_study.steps.provenance import code_commit, library_versions
from gec_study.steps.step import Step, describe, flatten, upstream_first
from gec_study.steps.store import Store
from gec_study.study.entry import Entry, Run
from gec_study.study.space import show
from gec_study.study.study import SPACE, Comparison, Study
from gec_study.tracking import log_batches
from gec_study.tracking.log_batches import LogBatch
from gec_study.user_code.origin import is_users
from gec_study.user_code.saving import saved

STUDY = "study"
# Starts the keys of what a user's own steps log.
STEP_VALUES = "steps"
LONGEST_FAILURE = 5000
# A setting may be a table of thousands of rules.
MOST_SYSTEM_PARAMS = 60
STATUS = {"open": "RUNNING", "finished": "FINISHED", "failed": "FAILED", "pruned": "KILLED"}


@dataclass
class Record:
    """One MLflow run. `facts` go into its record. Each of `batches` is logged once, by its id."""

    id: str
    name: str
    status: str
    parent: str | None = STUDY
    params: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    batches: dict[str, Callable[[Path], LogBatch]] = field(default_factory=dict)
    curves: tuple[Path, ...] = ()
    # The folders of the steps whose system metrics it shows.
    sampled: tuple[Path, ...] = ()
    came_from: dict[str, str] = field(default_factory=dict)


def study_record(study: Study | Comparison, status: str, outcome: dict[str, object]) -> Record:
    shown = SPACE, "sampler", "objectives", "constraints"
    searched = {name: value for name, value in study.design().items() if name.startswith(shown)}
    # A param cannot change, so a dimension's later ranges get their own.
    changes: Any = outcome.get("space_changes", ())
    for first_trial, name, before, after in reversed(changes):
        searched |= {SPACE + name: before, f"{SPACE}{name}.from_trial_{first_trial}": after}
    facts: dict[str, Any] = {
        "role": STUDY,
        "tests": [test.name for test in study.tests],
        "commit": code_commit(),
    }
    facts["design"] = study.design() | {"finalists": getattr(study.search, "finalists", None)}
    versions = {f"version.{name}": version for name, version in library_versions().items()}
    params = {"seeds": study.seed_list} | searched
    return Record(
        STUDY, study.name, status, None, params, facts | versions | study.tracked() | outcome
    )


def entry_records(entry: Entry, store: Store) -> Iterator[Record]:
    """One run; with several seeds it holds their means, and each seed is nested in it."""
    runs = list(entry.runs.values())
    # Another thread makes the batches, and must not touch the driver's memory of keys.
    store = store.fixed_for([step for run in runs for step in run.steps.values()])
    point = "" if entry.role not in ("trial", "finalist") else f": {show(entry.params)}"
    top = Record(f"entry/{entry.name}", entry.name + point, STATUS[entry.state])
    top.facts = {
        "entry": entry.name,
        "point": entry.params,
        "failure": entry.failure[:LONGEST_FAILURE],
    }
    top.facts |= {n: getattr(entry, n) for n in ("role", "origin", "baseline", "pruned", "number")}
    top.facts |= {"values": entry.values} if entry.values else {}
    top.facts["seeds"] = max(len(runs), 1)
    top.params, top.batches = dict(entry.params), _traceback(entry.failure)
    for model in filter(store.has, filter(None, map(_shared_model, runs))):
        yield from filter(None, [shared_record(model, store)])
    if len(runs) <= 1:
        for seed, run in entry.runs.items():
            _fill(top, seed, run, store)
        yield top
        return
    top.params = _params(runs[0], seeds=list(entry.runs)) | entry.params
    top.facts |= {"step": store.key(runs[0].dev), "settings": top.params}
    for name, step in runs[0].steps.items():
        each = [run.steps[name] for run in runs]
        if hasattr(step, "scorer") and all(map(store.has, each)):
            batch = partial(log_batches.mean_of_seeds, name, each, store)
            top.batches[log_batches.batch_id(name, step, store)] = batch
    yield top
    for seed, run in entry.runs.items():
        status = "FINISHED" if all(map(store.has, run.steps.values())) else top.status
        record = Record(f"{top.id}/{seed}", f"{entry.name}, seed {seed}", status, top.id)
        record.params, record.facts = dict(entry.params), {"role": "seed", "entry": entry.name}
        _fill(record, seed, run, store)
        yield record


def shared_record(step: Step, store: Store, failure: str = "") -> Record | None:
    """Models and pseudo corpora have a run of their own. The count of edits joins its corpus's."""
    if (subject := step.tracked_with) is None:
        return None
    store = store.fixed_for([step])
    status = "FINISHED" if store.has(subject) else "FAILED" if failure else "RUNNING"
    key = store.key(subject)
    facts = {"role": "shared", "step": key, "steps": [key], "failure": failure[:LONGEST_FAILURE]}
    record = Record(key, subject.label, status, STUDY, _brief(subject), facts, _traceback(failure))
    record.came_from = _came_from([subject], store)
    record.curves = _folders([subject], store)
    record.sampled = _folders([subject, *subject.shard_steps()], store)
    for each in filter(store.has, (subject, step)):
        record.batches[store.key(each)] = partial(log_batches.of_step, "", each, store)
    return record


def logged_values(run: Run, store: Store) -> dict[str, float]:
    """The metrics of a finished run, without its curves."""
    _fill(record := Record("", "", STATUS["finished"]), None, run, store)
    values: dict[str, float] = {}
    for make in record.batches.values():
        with TemporaryDirectory() as scratch:
            values |= make(Path(scratch)).metrics
    return values


def _traceback(failure: str) -> dict[str, Callable[[Path], LogBatch]]:
    """As a file too, because a tag is cut."""
    if "Traceback" not in failure:
        return {}
    batch_id = f"failure/{zlib.crc32(failure.encode(errors='replace'))}"
    return {batch_id: partial(log_batches.of_failure, failure)}


def _fill(record: Record, seed: int | None, run: Run, store: Store) -> None:
    output, trainings = run.dev.output, run.dev.output.trainings
    seeds = {"seed": seed} if seed is not None else {"seeds": [each.seed for each in trainings]}
    record.params = _params(run, **seeds) | record.params
    record.facts |= {
        "seed": seed,
        "step": store.key(run.dev),
        "steps": sorted(set(map(store.key, run.steps.values()))),
        "trainings": list(map(store.key, trainings)),
        "system": "" if trainings else output.system.label,
        "members": list(output.system.named_members),
        "language": output.data.language,
        "settings": record.params,
    }
    if not output.choice or store.has(output.choice):
        record.facts["search"] = asdict(output.search(store.path))
        record.facts |= {"tried": read_tried(store.path(output.choice))} if output.choice else {}
    own = list(trainings) if trainings and not output.tuning else [output]
    record.came_from = _came_from(own, store)
    record.sampled = _folders(run.own_and_shared()[0], store)
    steps = [*((n, s) for n, s in run.steps.items() if not s.tracked_with), *run.outputs.items()]
    users = (s for s in upstream_first([output]) if is_users(type(s)) and not s.tracked_with)
    steps += [(f"{STEP_VALUES}/{log_batches.as_name(type(s).__name__)}", s) for s in users]
    batches = {
        log_batches.batch_id(name, step, store): partial(log_batches.of_step, name, step, store)
        for name, step in steps
        if store.has(step)
    }
    if model := output.system.own_training:
        record.curves, key = _folders([model], store), store.key(model)
        if store.has(model):
            with_weights = _shared_model(run) is None
            batches[f"/{key}"] = partial(log_batches.of_step, "", model, store, files=with_weights)
            if trainings:
                batches[f"budget/{key}"] = partial(log_batches.of_budget, trainings[0], store)
        elif record.status in ("FAILED", "KILLED") and not trainings:
            batches[f"begun/{key}"] = partial(log_batches.of_unfinished, model, store)
    if store.has(output):
        batches[f"cost/{store.key(output)}"] = partial(log_batches.of_cost, output, store)
        if not trainings:
            record.facts["step_keys"] = store.fixed_for([output]).variants.keys
            batches[f"system/{store.key(output)}"] = partial(log_batches.of_system, saved(output))
    record.batches |= batches


def _folders(steps: list[Step], store: Store) -> tuple[Path, ...]:
    return tuple(path for step in steps for path in (store.path(step), store.partial_path(step)))


def _shared_model(run: Run) -> Step | None:
    """A search over decoding has many runs of one model, whose weights are logged once."""
    output = run.dev.output
    return output.trainings[0] if output.tuning and len(output.trainings) == 1 else None


def _params(run: Run, **seeds: Any) -> dict[str, Any]:
    output = run.dev.output
    if output.trainings:
        params = _brief(output.trainings[0])
        del params["seed"]
    else:
        described = describe(output.system, lambda each: getattr(each, "label", None) or each.name)
        described |= masked_data(output.system.outside_facts(output.data))
        params = _as_params(flatten(described, "system"))
        if training := output.system.own_training:
            params |= _as_params(flatten(_brief(training), "training"))
    params |= flatten(output.tuning, "decode")
    return params | seeds | {"beam": output.beam, "metric": run.dev.scorer.metric_name}


def _as_params(flat: dict[str, Any]) -> dict[str, Any]:
    return {log_batches.as_name(n): v for n, v in islice(flat.items(), MOST_SYSTEM_PARAMS)}


def _brief(step: Step) -> dict[str, Any]:
    flat = flatten({name: v for name, v in step.brief_settings().items() if name != "kind"})
    return {log_batches.as_name(name): value for name, value in flat.items()}


def _came_from(steps: Sequence[Step], store: Store) -> dict[str, str]:
    own = {step.key for step in steps}
    before = (step for step in upstream_first(steps) if step.key not in own)
    return {store.key(step): step.label for step in before if step.tracked_with is step}
