"""Every system's scores on every set, kept in the home so that only changed studies are read."""

import json
import sqlite3
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from statistics import fmean, stdev
from typing import Any, Self

from gec_study.corpora.lines import write_text
from gec_study.errors import GecStudyError
from gec_study.home.home import Home
from gec_study.reports.selection import type_score
from gec_study.scoring.scores import Measure
from gec_study.study.entry import BEFORE_FINE_TUNING
from gec_study.study.results import IMPORTED, Basis, Result, StudyResults, SystemResults
from gec_study.user_code.source import digest

CACHE, FORMAT = "leaderboard", 1
# Each run's state and record, and the time of its last metric, which a new score changes.
_RUNS = """
SELECT experiments.name, runs.run_uuid, status, runs.lifecycle_stage,
  (SELECT group_concat(value) FROM tags WHERE run_uuid = runs.run_uuid AND key LIKE 'gec.record.%'),
  (SELECT max(timestamp) FROM latest_metrics WHERE latest_metrics.run_uuid = runs.run_uuid)
FROM runs JOIN experiments USING (experiment_id) WHERE experiments.lifecycle_stage = 'active'
ORDER BY runs.run_uuid
"""


@dataclass(frozen=True)
class Standing:
    """One system on one set. Scores are means over seeds, on the metric's own scale."""

    study: str
    run: str
    run_id: str
    split: str
    basis: Basis
    # Each seed with its run and its score.
    seeds: list[tuple[int | None, str, float]]
    precision: float | None
    recall: float | None
    by_type: dict[str, float]
    cost: dict[str, float]
    # Equal for one system that stands in several studies.
    identity: str
    imported: bool

    @property
    def score(self) -> float:
        return fmean(value for *_, value in self.seeds)

    @property
    def deviation(self) -> float | None:
        return stdev(value for *_, value in self.seeds) if len(self.seeds) > 1 else None

    @property
    def is_before_fine_tuning(self) -> bool:
        return self.split.startswith(f"{BEFORE_FINE_TUNING}/")

    @property
    def results(self) -> list[Result]:
        """Enough to fetch each seed's sentences."""
        return [
            Result(run, seed, self.split, self.basis, v, None, {}) for seed, run, v in self.seeds
        ]

    @classmethod
    def of(cls, study: StudyResults, system: SystemResults, split: str) -> Self:
        results = system.on(split)
        totals = [result.total for result in results if result.total]
        typed = {name: type_score(system, split, name) for name in results[0].by_type}
        values = [result.value for result in results]
        return cls(
            study.name,
            system.name,
            system.run_id,
            split,
            system.basis(split),
            [(result.seed, result.run_id, result.value) for result in results],
            fmean(total.precision for total in totals) if totals else None,
            fmean(total.recall for total in totals) if totals else None,
            {name: score.value / 100 for name, score in typed.items() if score},
            system.cost,
            digest(system.score_keys or system.run_id, BEFORE_FINE_TUNING in split, values)[:16],
            bool(study.owner) or study.kind == IMPORTED,
        )

    @classmethod
    def from_json(cls, row: dict[str, Any]) -> Self:
        basis = Basis(**row["basis"] | {"measure": Measure(**row["basis"]["measure"])})
        return replace(cls(**row), basis=basis, seeds=list(map(tuple, row["seeds"])))


def all_standings(home: Home) -> list[Standing]:
    """A tracking server is read whole each time, since it cannot be asked what has changed."""
    versions, cached = _versions(home), read_cache(home, "standings")
    if versions is not None and versions == {name: each[0] for name, each in cached.items()}:
        return [Standing.from_json(row) for _, rows in cached.values() for row in rows]
    from gec_study.tracking.reader import read_own_systems, study_names

    names, now = study_names(home), versions or {}
    kept = {name: each for name, each in cached.items() if each[0] == now.get(name, "")}
    found = {name: kept.get(name, [now.get(name), []]) for name in (*names, *now)}
    for study in read_own_systems(set(names) - kept.keys(), home):
        scored = (
            (each, split) for each in study.systems for split in filter(each.on, each.results)
        )
        found[study.name][1] = [asdict(Standing.of(study, *each)) for each in scored]
    if versions is not None:
        write_cache(home, "standings", {name: found[name] for name in found if name in now})
    return [Standing.from_json(row) for _, rows in found.values() for row in rows]


def _versions(home: Home) -> dict[str, str] | None:
    """For each experiment, a hash that changes whenever one of its runs does."""
    database = home.root / "mlflow.db"
    if home.tracking_uri != home.own_tracking_uri or not database.exists():
        return None
    runs = defaultdict(list)
    with suppress(sqlite3.Error), closing(sqlite3.connect(database, timeout=60)) as connection:
        for name, *run in connection.execute(_RUNS):
            runs[name].append(run)
        return {name: digest(json.dumps(rows)) for name, rows in runs.items()}
    return None


def read_cache(home: Home, name: str) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return json.loads((home.root / CACHE / f"{name}-{FORMAT}.json").read_bytes())
    return {}


def write_cache(home: Home, name: str, content: dict[str, Any]) -> None:
    """A home that cannot be written is only slower."""
    if home.exists:
        with suppress(OSError, GecStudyError):
            write_text(home.root / CACHE / f"{name}-{FORMAT}.json", json.dumps(content))
