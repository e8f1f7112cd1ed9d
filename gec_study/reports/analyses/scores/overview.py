"""Overall scores: every trial, and both papers' main tables."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from gec_study.reports.exhibits import Cell, Number, Row, Table, points
from gec_study.reports.published import published_for
from gec_study.reports.selection import compared, overall_score, with_imported
from gec_study.reports.text import one_line, set_label
from gec_study.study.entry import DEV
from gec_study.study.results import IMPORTED, Basis, StudyResults, System

SEEDS_NOTE = "Scores are out of 100; with several seeds, the mean ± the sample standard deviation."
LONGEST_REASON = 300


def trials(study: StudyResults) -> Iterator[Table]:
    """Every run of the study on dev. A search's best come first."""
    if study.kind == IMPORTED or not study.systems:
        return
    systems = study.having("condition") + study.having("ensemble")
    for role in ("baseline", "finalist", "trial"):
        systems += sorted(study.having(role), key=lambda s: -s.mean(DEV) if s.on(DEV) else 1)
    rows: list[Row] = [{"run": each.name, **_settings(study, each)} for each in systems]
    notes = add_scores(rows, systems, [DEV])
    for row, system in zip(rows, systems, strict=True):
        row["state"] = system.state
        if system.failure:
            row["failure"] = one_line(system.failure.partition("\n")[0])[:LONGEST_REASON]
    title = "Trials" if study.kind == "search" else "Conditions on dev"
    yield Table("trials", title, rows, notes)


def main_results(study: StudyResults) -> Iterator[Table]:
    """Cao et al.'s Tables 1 and 2, and Koyama et al.'s Table 2."""
    singles = compared(study)
    if study.kind == "search" and study.tests:
        # Winners of a shorter search have met the test set too, and hiding them would flatter.
        tested = [s for s in study.systems if s.role != IMPORTED and any(map(s.on, study.tests))]
        singles += [system for system in tested if system not in singles]
    yield from _main(study, "main", "Main results", with_imported(study, singles), False)
    yield from _main(study, "ensembles", "Ensembles", study.having("ensemble"), True)


def setting(value: Any) -> Cell:
    if isinstance(value, float):
        return Number(value, style=".3g")
    return value if type(value) is int or value is None else str(value)


def _settings(study: StudyResults, system: System) -> Row:
    return {axis.name: setting(system.point.get(axis.name)) for axis in study.axes}


def add_scores(rows: list[Row], systems: Sequence[System], splits: Sequence[str]) -> list[str]:
    """Give each system's row its scores, and return the notes that they need."""
    notes = [SEEDS_NOTE]
    for row, system in zip(rows, systems, strict=True):
        counts = dict.fromkeys(len(system.on(split)) for split in splits if system.on(split))
        row["seeds"] = "/".join(map(str, counts)) if len(counts) > 1 else next(iter(counts), None)
        if system.role == "ensemble":
            row["seeds"] = "ensemble"
    for split in splits:
        bases = list(dict.fromkeys(each.basis(split) for each in systems if each.on(split)))
        for row, system in zip(rows, systems, strict=True):
            if system.on(split):
                heading = set_label(split, bases[0])
                row |= {(heading, name): cell for name, cell in _scores(system, split).items()}
                if len(bases) > 1:
                    row[heading, "scored differently"] = (
                        f"way {bases.index(system.basis(split)) + 1}"
                    )
            elif found := system.results.get(split):
                lack = f"{len(found)} of {system.planned_seeds} seeds are scored"
                why = (
                    "its seeds were scored differently"
                    if len({r.basis for r in found}) > 1
                    else lack
                )
                notes.append(f"{system.name} has no mean on {found[0].basis.gold}: {why}.")
        if len(bases) > 1:
            ways = "; ".join(f"way {number}: {basis}" for number, basis in enumerate(bases, 1))
            notes.append(f"Scores made in different ways are not comparable ({ways}).")
    return notes


def _scores(system: System, split: str) -> dict[str, Cell]:
    cells: dict[str, Cell] = {}
    if totals := [result.total for result in system.on(split) if result.total]:
        cells["P"] = points(total.precision for total in totals)
        cells["R"] = points(total.recall for total in totals)
    return cells | {system.basis(split).measure: overall_score(system, split)}


def _main(
    study: StudyResults, name: str, title: str, systems: list[System], ensemble: bool
) -> Iterator[Table]:
    splits = [DEV, *study.tests]
    if not any(system.on(split) for system in systems for split in splits):
        return
    rows: list[Row] = []
    for system in systems:
        remark = IMPORTED if system.role == IMPORTED else "winner" * (system.name == study.winner)
        rows.append({"system": f"{system.name} ({remark})" if remark else system.name})
        rows[-1] |= _settings(study, system)
        if any(each.pseudo for each in systems) and not ensemble:
            sizes = [sum(corpus.pairs for corpus in each) for each in system.pseudo.values()]
            rows[-1]["pseudo pairs"] = Number(fmean(sizes), style=",.0f") if sizes else None
    notes = add_scores(rows, systems, splits)
    bases = {
        test: next(system.basis(test) for system in systems if system.on(test))
        for test in study.tests
        if any(system.on(test) for system in systems)
    }
    if published := list(_published_rows(study, bases, ensemble)):
        notes.append(
            "Published rows are the papers' figures, from their own models and data sizes."
        )
    yield Table(name, title, rows + published, notes)


def _published_rows(study: StudyResults, bases: dict[str, Basis], ensemble: bool) -> Iterator[Row]:
    for system in published_for(study, ensemble):
        row: Row = {}
        for split, basis in bases.items():
            figures = system.beside(basis)
            names = ["P", "R", basis.measure][-len(figures) :]
            for name, figure in zip(names, figures, strict=False):
                digits = len(figure.partition(".")[2])
                row[set_label(split, basis), name] = Number(float(figure), style=f".{digits}f")
        if row:
            yield {"system": f"{system.name} (published: {system.paper})", **row}
