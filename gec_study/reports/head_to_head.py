"""Any systems on one set, each tested against the first."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from gec_study.reports import contrast
from gec_study.reports.exhibits import Number, Row, Table, points
from gec_study.reports.text import score_label
from gec_study.scoring import significance
from gec_study.scoring.scores import Level, Scores
from gec_study.scoring.significance import Comparison
from gec_study.study.results import Basis


@dataclass(frozen=True)
class Contender:
    """A run for each training seed. A file's seed is not known, and it has no `split`."""

    name: str
    runs: list[Scores]
    seeds: list[int | None]
    split: str = ""


@dataclass(frozen=True)
class HeadToHead:
    """`comparisons` and `by_type` have an item for each contender after the first."""

    contenders: list[Contender]
    intervals: list[tuple[float, float]]
    comparisons: list[Comparison]
    by_type: list[dict[str, Comparison]]

    @classmethod
    def of(
        cls, contenders: list[Contender], *, paired: bool, level: Level | None, **bootstrap: int
    ) -> "HeadToHead":
        first, *others = contenders
        overall, by_type = [], []
        for other in others:
            tied = paired or contrast.share_seeds(first.seeds, other.seeds)
            a, b = first.runs, other.runs
            overall.append(significance.compare(a, b, paired=tied, **bootstrap))
            by_type.append(
                significance.compare_by_type(a, b, paired=tied, level=level, **bootstrap)
                if level
                else {}
            )
        intervals = [significance.interval(each.runs, **bootstrap) for each in contenders]
        return cls(contenders, intervals, contrast.with_holm(overall), by_type)

    def summary(self) -> dict[str, Any]:
        """With two systems, their comparison's keys are at the top too."""
        first, *others = self.contenders
        systems = [
            {
                "name": each.name,
                "value": fmean(run.value for run in each.runs),
                "interval": interval,
                "seeds": len(each.runs),
            }
            for each, interval in zip(self.contenders, self.intervals, strict=True)
        ]
        comparisons = [
            {"a": first.name, "b": other.name, **asdict(found)}
            | ({"by_type": {name: asdict(each) for name, each in types.items()}} if types else {})
            for other, found, types in zip(others, self.comparisons, self.by_type, strict=True)
        ]
        head = {name: getattr(first.runs[0], name) for name in ("metric", "signature", "gold")}
        only = comparisons[0] if len(comparisons) == 1 else {}
        return {**head, **only, "systems": systems, "comparisons": comparisons}

    def tables(self) -> Iterator[Table]:
        first, *others = self.contenders
        basis = Basis.of(first.runs[0])
        scores: list[Row] = [
            {
                "system": each.name,
                "seeds": len(each.runs),
                basis.measure: points(run.value for run in each.runs),
                ("95% interval", "from"): Number(100 * low),
                ("95% interval", "to"): Number(100 * high),
            }
            for each, (low, high) in zip(self.contenders, self.intervals, strict=True)
        ]
        splits = "/".join(each.split for each in self.contenders)
        yield Table("scores", score_label(splits, basis), scores, [basis.signature])
        rows: list[Row] = [
            {"system": other.name, **contrast.cells(found)}
            for other, found in zip(others, self.comparisons, strict=True)
        ]
        notes = [contrast.noise_note(self.comparisons)]
        holm = "Holm's method corrects the p-values over these rows; intervals are not corrected."
        yield Table("differences", f"Against {first.name}", rows, notes + [holm] * (len(rows) > 1))
        for other, types in zip(others, self.by_type, strict=True):
            if types:
                rows = [{"type": name, **contrast.cells(found)} for name, found in types.items()]
                yield Table("per-type", f"{other.name} against {first.name}", rows, [holm])
