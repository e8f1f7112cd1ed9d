"""Any systems on one set, each tested against the first."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, Literal

from gec_study.reports import contrast
from gec_study.reports.changes import OnlyRight, TypeChange, type_changes
from gec_study.reports.exhibits import Number, Row, Table, points
from gec_study.reports.text import caveat_notes, score_label
from gec_study.scoring import significance
from gec_study.scoring.caveats import caveats_in, with_caveats, without_caveats
from gec_study.scoring.scores import Level, Scores
from gec_study.scoring.significance import Comparison
from gec_study.scoring.statistics.groups import scores_by_group
from gec_study.study.results import Basis

TYPES_SHOWN = 5
HOLM = "Holm's method corrects the p-values over {}; intervals are not corrected."


@dataclass(frozen=True)
class Contender:
    """A run for each training seed. A file's seed is not known, and it has no `split`."""

    name: str
    runs: list[Scores]
    seeds: list[int | None]
    split: str = ""

    def group_values(self, label: str) -> list[float]:
        return [parts[label].value for parts in self._by_group]

    @cached_property
    def _by_group(self) -> list[dict[str, Scores]]:
        return list(map(scores_by_group, self.runs))

    @property
    def signature(self) -> str:
        return with_caveats(self.runs[0].signature, (c for run in self.runs for c in run.caveats))


@dataclass(frozen=True)
class Details:
    """Where B differs from A. A metric without edits has no types, and no sentence is right."""

    a: Contender
    b: Contender
    by_group: dict[str, Comparison]
    by_type: dict[str, TypeChange]
    only_right: dict[str, OnlyRight]

    def summary(self) -> dict[str, Any]:
        groups = {
            label: asdict(found) | {"scores": [fmean(s.group_values(label)) for s in self.sides]}
            for label, found in self.by_group.items()
        }
        parts = {
            "by_group": groups,
            "by_type": {name: change.summary() for name, change in self.by_type.items()},
            "only_right": {side: found.summary() for side, found in self.only_right.items()},
        }
        return {name: part for name, part in parts.items() if part}

    @property
    def sides(self) -> tuple[Contender, Contender]:
        return self.a, self.b

    def parts(self, all_types: bool) -> Iterator[Table | str]:
        title = f"{self.b.name} against {self.a.name}"
        sides = f"A is {self.a.name} and B is {self.b.name}."
        measure = Basis.of(self.a.runs[0]).measure
        if self.by_group:
            rows: list[Row] = [
                {
                    "group": label,
                    "sentences": self.a.runs[0].groups.count(label),
                    "A": points(self.a.group_values(label)),
                    "B": points(self.b.group_values(label)),
                    **contrast.cells(found),
                }
                for label, found in self.by_group.items()
            ]
            notes = [sides, HOLM.format("the groups")]
            yield Table("groups", f"{title}: {measure} by group", rows, notes)
        if self.by_type:
            types = list(self.by_type.items())[: None if all_types else TYPES_SHOWN]
            rows = [{"type": name, **change.cells()} for name, change in types]
            measure = "recall" if types[0][1].more_wrong is None else measure
            which = "by error type" if all_types else "in the error types that differ most"
            tested = sum(bool(change.comparison) for change in self.by_type.values())
            notes = [
                f"{sides} Gold edits are A's; TP and FP are B's minus A's.",
                HOLM.format(f"{tested} types"),
            ]
            yield Table("per-type", f"{title}: {measure} {which}", rows, notes)
        if self.only_right:
            yield from self.only_right["b"].text(self.b.name, self.a.name)
            yield from self.only_right["a"].text(self.a.name, self.b.name)
            yield ""


@dataclass(frozen=True)
class HeadToHead:
    """`comparisons` and `details` have an item for each contender after the first."""

    contenders: list[Contender]
    intervals: list[tuple[float, float]]
    comparisons: list[Comparison]
    details: list[Details]

    @classmethod
    def of(
        cls,
        contenders: list[Contender],
        *,
        paired: bool,
        by: Level | Literal["group"] | None,
        examples: int,
        **bootstrap: int,
    ) -> "HeadToHead":
        first, *others = contenders
        level: Level = "main" if by is None or by == "group" else by
        overall, details = [], []
        for other in others:
            a, b = first.runs, other.runs
            test: dict[str, Any] = bootstrap | {
                "paired": paired or contrast.share_seeds(first.seeds, other.seeds)
            }
            overall.append(significance.compare(a, b, **test))
            groups = significance.compare_by_group(a, b, **test) if by == "group" else {}
            types, only = {}, {}
            if a[0].beta is not None:
                tests = significance.compare_by_type(a, b, level=level, **test)
                types = type_changes(a, b, level, tests)
                only = {"a": OnlyRight.of(a, b, examples), "b": OnlyRight.of(b, a, examples)}
            details.append(Details(first, other, groups, types, only))
        intervals = [significance.interval(each.runs, **bootstrap) for each in contenders]
        return cls(contenders, intervals, contrast.with_holm(overall), details)

    def summary(self) -> dict[str, Any]:
        """With two systems, their comparison's keys are at the top too."""
        systems = [
            {
                "name": each.name,
                "value": fmean(run.value for run in each.runs),
                "interval": interval,
                "seeds": len(each.runs),
                "not_comparable": caveats_in(each.signature),
            }
            for each, interval in zip(self.contenders, self.intervals, strict=True)
        ]
        comparisons = [
            {"a": details.a.name, "b": details.b.name, **asdict(found), **details.summary()}
            for found, details in zip(self.comparisons, self.details, strict=True)
        ]
        run = self.contenders[0].runs[0]
        caveats = (caveat for each in self.contenders for caveat in caveats_in(each.signature))
        signature = with_caveats(run.signature, caveats)
        head = {"metric": run.metric, "signature": signature, "gold": run.gold}
        only = comparisons[0] if len(comparisons) == 1 else {}
        return {**head, **only, "systems": systems, "comparisons": comparisons}

    def parts(self, all_types: bool) -> Iterator[Table | str]:
        """Tables, and lines of text."""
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
        bases = [(each.name, Basis.of(run)) for each in self.contenders for run in each.runs]
        notes = [without_caveats(basis.signature), *caveat_notes(bases)]
        yield Table("scores", score_label(splits, basis), scores, notes)
        rows: list[Row] = [
            {"system": other.name, **contrast.cells(found)}
            for other, found in zip(others, self.comparisons, strict=True)
        ]
        notes = [contrast.noise_note(self.comparisons)]
        notes += [HOLM.format("these rows")] * (len(rows) > 1)
        yield Table("differences", f"Against {first.name}", rows, notes)
        for details in self.details:
            yield from details.parts(all_types)
