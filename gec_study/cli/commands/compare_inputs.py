"""Turns what `compare` was given, files and tracked runs, into scores on one set."""

import os
from pathlib import Path
from typing import Any

from gec_study.corpora.dataset import Dataset
from gec_study.errors import GecStudyError
from gec_study.reports.compare.details import Contender
from gec_study.reports.contrast import sentence_scores
from gec_study.scoring import metrics
from gec_study.scoring.inputs import score_file
from gec_study.study.entry import BEFORE_FINE_TUNING, DEV
from gec_study.study.results import IMPORTED, StudyResults, SystemResults

Tracked = tuple[StudyResults, SystemResults]


def tracked_runs(names: list[str], home: Path | None) -> dict[str, Tracked]:
    """Those of the names that are no files."""
    if not (names := [name for name in names if not _files(name)]):
        return {}
    from gec_study.home.home import Home
    from gec_study.tracking.lookup import Finder

    finder, found = Finder(Home.at(home)), {}
    for name in names:
        try:
            found[name] = finder.find(name)
        except GecStudyError as error:
            raise GecStudyError(f"There is no file {name}, and no such run. {error}") from None
    return found


def differences_from_first(
    names: list[str], tracked: dict[str, Tracked], home: Path | None
) -> dict[str, Any]:
    """For each further run of a study: the settings, data and code in which it differs."""
    own = [name for name in names if name in tracked and tracked[name][1].role != IMPORTED]
    if len(own) < 2 or own[0] != names[0]:
        return {}
    from gec_study.home.home import Home
    from gec_study.home.manifests import StoredSteps
    from gec_study.lineage.differences import run_differences
    from gec_study.lineage.origin import RunOrigin
    from gec_study.tracking.client import existing_store

    stored = StoredSteps((place := Home.at(home)).store)
    with existing_store(place) as client:
        first, *others = (
            [RunOrigin.of(run_id, client, stored) for run_id in tracked[name][1].runs.values()]
            for name in own
        )
    return {
        name: run_differences(first, other) for name, other in zip(own[1:], others, strict=True)
    }


def contenders(
    names: list[str],
    tracked: dict[str, Tracked],
    gold: Dataset | None,
    metric: str | None,
    tokenize: bool,
    check: bool,
) -> list[Contender]:
    """With `gold` all are scored now, in one way. Without it, tracked runs bring their scores."""
    files = {name: paths for name in names if (paths := _files(name))}
    if gold is None and files:
        raise GecStudyError("Files need references. Give --gold, or --source with --ref.")
    if gold is not None and not files:
        metrics.require(metric, gold)
    if gold is None:
        return _as_stored([(name, *tracked[name]) for name in names], metric)
    found = {name: _scored_again(name, *tracked[name], gold, metric) for name in tracked}
    for name, paths in files.items():
        runs = [score_file(path, gold, metric, tokenize=tokenize, check=check) for path in paths]
        found[name] = Contender(name, runs, [None] * len(runs))
    return [found[name] for name in names]


def _files(name: str) -> list[Path]:
    exists = os.path.exists  # unlike Path's, it takes a name too long for a file calmly
    if exists(name):
        return [Path(name)]
    parts = name.split(",")
    if not any(map(exists, parts)):
        return []
    if missing := [part for part in parts if not exists(part)]:
        raise GecStudyError(f"There is no file {missing[0]!r}. Join files by commas alone.")
    if len({Path(part).resolve() for part in parts}) < len(parts):
        raise GecStudyError(f"{name} names a file twice. Give each seed's output once.")
    return list(map(Path, parts))


def _splits(study: StudyResults, system: SystemResults) -> list[str]:
    """Those with sentences: the tests in their order, then dev."""
    order = [*study.tests, DEV]
    usable = [
        split
        for split in system.results
        if system.on(split) and system.on(split)[0].has_sentences
        if not split.startswith(f"{BEFORE_FINE_TUNING}/")
    ]
    ranks = {s: (order.index(r) if (r := s.partition("/")[0]) in order else 0, s) for s in usable}
    return sorted(usable, key=ranks.__getitem__)


def _contender(name: str, study: StudyResults, system: SystemResults, split: str) -> Contender:
    seeds = [result.seed for result in system.on(split)]
    return Contender(name, sentence_scores(study, system, split), seeds, split)


def _scored_again(
    name: str, study: StudyResults, system: SystemResults, gold: Dataset, metric: str | None
) -> Contender:
    splits = _splits(study, system)
    for split in sorted(splits, key=lambda each: system.basis(each).gold_hash != gold.identity()):
        stored = _contender(name, study, system, split)
        if stored.runs[0].sources == list(gold.load().sources):
            runs = [metrics.score(run.hypotheses, gold, metric, check=False) for run in stored.runs]
            return Contender(name, runs, stored.seeds, split)
    has = ", ".join(dict.fromkeys(system.basis(split).gold for split in splits)) or "none yet"
    raise GecStudyError(f"{name} has no output for {gold.name}. The sets it has are: {has}.")


def _as_stored(
    named: list[tuple[str, StudyResults, SystemResults]], metric: str | None
) -> list[Contender]:
    held = [
        {
            (basis.gold_hash, basis.metric): split
            for split in _splits(study, system)
            if metric in (None, (basis := system.basis(split)).metric)
        }
        for _, study, system in named
    ]
    for key in held[0]:
        if all(key in splits for splits in held):
            return [_contender(*each, its[key]) for each, its in zip(named, held, strict=True)]
    raise GecStudyError(
        f"These runs have no scores on one set by {metric or 'one metric'}. If they have corrected "
        "the same sentences, give --gold, and they are scored again."
    )
