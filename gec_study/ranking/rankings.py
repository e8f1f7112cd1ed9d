"""Sorts the systems that were scored alike, and tests each against the best."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from gec_study.corpora.named.catalogue import NAMED_SETS
from gec_study.errors import GecStudyError
from gec_study.home.home import Home
from gec_study.ranking.standings import Standing, all_standings, read_cache, write_cache
from gec_study.reports import contrast
from gec_study.scoring import significance
from gec_study.scoring.caveats import without_caveats
from gec_study.scoring.scores import Scores
from gec_study.scoring.significance import Difference
from gec_study.settings import hint
from gec_study.study.results import SERVER, Basis
from gec_study.user_code.source import digest

SYSTEMS_AT_A_TIME = 40
Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Ranked:
    """`against_best` has Holm's correction. Scores without their sentences have no interval."""

    standing: Standing
    rank: int
    interval: tuple[float, float] | None
    against_best: Difference | None
    # The other studies that hold the same system.
    also_in: Sequence[str]

    @property
    def verdict(self) -> str:
        if self.rank == 1:
            return "best"
        if self.against_best is None:
            return "not tested"
        return "worse" if contrast.is_significant(self.against_best) else "not told apart"


@dataclass(frozen=True)
class Ranking:
    """`unlisted` counts the models that were also scored before their fine-tuning."""

    basis: Basis
    rows: list[Ranked]
    unlisted: int


def rankings(
    on: str,
    home: Home,
    metric: str | None = None,
    error_type: str | None = None,
    progress: Progress = lambda done, total: None,
) -> list[Ranking]:
    """One for each gold, sample and scorer. Those like published scores come first."""
    groups = _groups(on, all_standings(home), metric)
    types = sorted({name for group in groups for each in group for name in each.by_type})
    if error_type is not None and error_type not in types:
        known = hint(error_type, types) if types else "These scores have no error types."
        raise GecStudyError(f"No run has a score for the type {error_type!r} on {on}. {known}")
    found = [_ranking(group, home, error_type, progress) for group in groups]
    return sorted(
        (each for each in found if each.rows),
        key=lambda each: (bool(each.basis.caveats), each.basis.says("unofficial"), -len(each.rows)),
    )


def _groups(on: str, standings: list[Standing], metric: str | None) -> list[list[Standing]]:
    by_basis: dict[Basis, list[Standing]] = defaultdict(list)
    for each in standings:
        by_basis[each.basis].append(each)
    name = on if on in NAMED_SETS else Path(on).name
    groups = [
        group
        for group in by_basis.values()
        if any(
            each.basis.gold in (on, name) or each.basis.gold.startswith(f"{name}[")
            for each in group
        )
    ]
    if not groups:
        sets = sorted({each.basis.gold for each in standings})
        known = hint(on, sets) if sets else "Run a study, or import a system's output."
        raise GecStudyError(f"No run of this home has been scored on {on}. {known}")
    metrics = sorted({group[0].basis.metric for group in groups})
    if metric not in (None, *metrics):
        raise GecStudyError(f"No run was scored on {on} by {metric}. {hint(str(metric), metrics)}")
    return [group for group in groups if metric in (None, group[0].basis.metric)]


def _ranking(
    group: list[Standing], home: Home, error_type: str | None, progress: Progress
) -> Ranking:
    alike: dict[str, list[Standing]] = defaultdict(list)
    for each in sorted(group, key=lambda each: (-each.score, each.imported, each.study)):
        alike[each.identity].append(each)
    listed = [same for same in alike.values() if not same[0].is_before_fine_tuning]
    tests = _tests([same[0] for same in listed], home, progress) if listed else []
    corrected = iter(contrast.with_holm([test[1] for test in tests[1:] if test]))
    rows: list[Ranked] = []
    for place, ((first, *others), test) in enumerate(zip(listed, tests, strict=True), 1):
        rank = rows[-1].rank if rows and rows[-1].standing.score == first.score else place
        against = next(corrected) if test and place > 1 else None
        also_in = sorted({each.study for each in others} - {first.study})
        rows.append(Ranked(first, rank, test and test[0], against, also_in))
    if error_type:
        rows.sort(key=lambda row: -row.standing.by_type.get(error_type, -1))
    plainest = min(
        group, key=lambda each: (each.basis.gold not in NAMED_SETS, len(each.basis.caveats))
    )
    return Ranking(plainest.basis, rows, len(alike) - len(listed))


def _tests(
    standings: list[Standing], home: Home, progress: Progress
) -> list[tuple[tuple[float, float], Difference] | None]:
    """Each one's interval, and its difference from the first. They are stored in the home."""
    best = standings[0]
    name = digest(best.basis.gold_hash, without_caveats(best.basis.signature))[:16]
    keys = [digest(best.seeds, best.split, each.seeds, each.split)[:20] for each in standings]
    earlier = read_cache(home, name)
    stored = {key: earlier[key] for key in keys if key in earlier}
    missing = [pair for pair in zip(keys, standings, strict=True) if pair[0] not in stored]
    for start in range(0, len(missing) * (not best.basis.says(SERVER)), SYSTEMS_AT_A_TIME):
        progress(start, len(missing))
        stored |= _measured(best, dict(missing[start : start + SYSTEMS_AT_A_TIME]), home)
        write_cache(home, name, stored)
    return [
        (tuple(row[0]), Difference(*row[1])) if (row := stored.get(key)) else None for key in keys
    ]


def _measured(best: Standing, standings: dict[str, Standing], home: Home) -> dict[str, Any]:
    """Without those whose artifacts cannot be read."""
    from gec_study.tracking.archive import MlflowArchive
    from gec_study.tracking.client import existing_store

    found: dict[str, list[Scores]] = {}
    with existing_store(home) as client:
        archive = MlflowArchive(client)
        for key, each in ({"": best} | standings).items():
            with suppress(GecStudyError):
                found[key] = list(map(archive.scores, each.results))
    if not (first := found.pop("", None)) or not found:
        return {}
    seeds = {
        key: [seed for seed, *_ in each.seeds] for key, each in ({"": best} | standings).items()
    }
    others = [(runs, contrast.share_seeds(seeds[""], seeds[key])) for key, runs in found.items()]
    tests = zip(found, significance.against_one(first, others), strict=True)
    return {key: [interval, astuple(difference)] for key, (interval, difference) in tests}
