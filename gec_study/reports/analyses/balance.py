"""Precision against recall along a decoding setting that each run chose on dev."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

from gec_study.reports import style
from gec_study.reports.analyses.per_type import column_name
from gec_study.reports.analyses.precision_recall import draw_equal_f
from gec_study.reports.exhibits import Plot, Points, Row, Table
from gec_study.reports.selection import comparable, compared
from gec_study.reports.text import score_label, set_label
from gec_study.steps.best_settings import best_settings
from gec_study.study.entry import DEV
from gec_study.study.results import Basis, StudyResults, SystemResults
from gec_study.study.space import show


def balance(study: StudyResults) -> Iterator[Plot | Table]:
    systems = comparable(compared(study), DEV)[0]
    if not (tuned := [each for each in systems if each.tried and "recall" in each.tried[0][0]]):
        return
    first, notes = _basis(tuned[0]).gold, []
    if others := [each.name for each in tuned if _basis(each).gold != first]:
        notes.append(f"Left out, because they chose on another set: {'; '.join(others)}.")
    tuned = [each for each in tuned if each.name not in others]
    if untuned := [each.name for each in systems if not each.tried and not each.members]:
        notes.append(f"No setting was chosen for {'; '.join(untuned)}, which favours the others.")
    notes += [
        f"{each.name} chose the highest or lowest value tried, so a wider range may score more."
        for each in tuned
        if _at_an_end(each)
    ]
    yield _curves(tuned, notes)
    yield _table(tuned, notes)


def _basis(system: SystemResults) -> Basis:
    """The settings may have been chosen on a part of dev."""
    return replace(system.basis(DEV), gold=system.tried[0][0]["set"])


def _mean_curve(system: SystemResults, name: str) -> list[float]:
    return [fmean(100 * row[name] for row in rows) for rows in zip(*system.tried, strict=True)]


def _at_an_end(system: SystemResults) -> bool:
    for tried in system.tried:
        for name, chosen in best_settings(tried).items():
            values = {row["settings"][name] for row in tried}
            differ = len({row["score"] for row in tried}) > 1
            if differ and len(values) > 2 and chosen in (min(values), max(values)):
                return True
    return False


def _curves(systems: list[SystemResults], notes: list[str]) -> Plot:
    figure, plot = style.new_figure(2.6)
    entries, lowest = [], 100.0
    for index, system in enumerate(systems):
        points = sorted(
            zip(*(_mean_curve(system, n) for n in ("recall", "precision", "score")), strict=True)
        )
        recalls, precisions, scores = zip(*points, strict=True)
        shape, colour = f"{style.marker(index)}-", style.colour(index)
        (curve,) = plot.plot(recalls, precisions, shape, color=colour, markersize=3)
        best = max(points, key=lambda point: point[2])
        plot.plot(*best[:2], "o", color=colour, markersize=8, fillstyle="none")
        entries.append((curve, column_name(system)))
        lowest = min(lowest, *scores)
    plot.margins(0.1)
    basis = _basis(systems[0])
    draw_equal_f(plot, lowest, basis.measure)
    plot.set(xlabel="recall", ylabel="precision")
    figure.suptitle(style.wrapped(set_label(DEV, basis), 48), fontsize=7.5)
    style.legend_below(figure, entries)
    about = (
        "Each point is one decoding setting, as a mean over seeds, and the best are ringed. "
        "A system is better only if its curve lies above the other's: a move along one curve is a "
        f"change of balance. Grey lines join points of equal {basis.measure}."
    )
    return Plot(
        "balance", "Precision and recall along the decoding setting", figure, [about, *notes]
    )


def _table(systems: list[SystemResults], notes: list[str]) -> Table:
    rows: list[Row] = []
    for system in systems:
        chosen = dict.fromkeys(show(best_settings(tried)) for tried in system.tried)
        scores = zip(system.tried[0], _mean_curve(system, "score"), strict=True)
        each: Row = {show(row["settings"]): Points(score) for row, score in scores}
        rows.append({"system": system.name, "chosen": "; ".join(chosen), **each})
    about = "Each seed chooses its own setting on dev, and keeps it on the test sets."
    return Table(
        "chosen-settings",
        f"{score_label(DEV, _basis(systems[0]))} at each decoding setting",
        rows,
        [about, *notes],
    )
