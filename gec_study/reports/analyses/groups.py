"""Scores for each group of sentences, such as BEA-dev's learner levels."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from gec_study.corpora.groups import explain_groups
from gec_study.corpora.named.by_name import whole_name
from gec_study.reports import contrast, style
from gec_study.reports.analyses.overview import SEEDS_NOTE
from gec_study.reports.exhibits import Exhibit, Number, Plot, Row, Table, points
from gec_study.reports.selection import comparable, compared, row_name, with_imported
from gec_study.reports.text import score_label
from gec_study.scoring import significance
from gec_study.scoring.groups import scores_by_group
from gec_study.scoring.scores import Scores
from gec_study.scoring.significance import Difference
from gec_study.study.entry import DEV
from gec_study.study.results import Basis, StudyResults, SystemResults

# For each group: the mean over seeds, and the ends of its interval, out of 100.
Estimates = dict[str, tuple[Number, float, float]]


def by_group(study: StudyResults) -> Iterator[Exhibit]:
    for split in (DEV, *study.tests):
        systems, notes = comparable(with_imported(study, compared(study)), split)
        if not systems or not systems[0].on(split)[0].has_sentences:
            continue
        if not (labels := study.archive.scores(systems[0].on(split)[0]).groups):
            continue
        runs = {row_name(study, s): contrast.sentence_scores(study, s, split) for s in systems}
        others = [name for name, each in runs.items() if any(r.groups != labels for r in each)]
        if others:
            notes.append(f"Left out, because their groups differ: {'; '.join(others)}.")
        found = {name: _estimates(each) for name, each in runs.items() if name not in others}
        title = f"{score_label(split, systems[0].basis(split))}, by group"
        name = f"groups-{split.replace('/', '-')}"
        seeded = all(len(runs[each]) > 1 for each in found)
        noise = "the spread over seeds" + ("" if seeded else " only where there are several")
        notes += explain_groups(whole_name(systems[0].basis(split).gold), labels)
        notes.append(
            f"Each score has its 95% interval, which counts the choice of sentences, and {noise}."
        )
        yield Table(name, title, _rows(found, labels), [*notes, SEEDS_NOTE], systems_in="groups")
        yield Plot(name, title, _figure(found, labels, title, systems[0].basis(split)), notes)
        kept = [system for system in systems if row_name(study, system) in found]
        yield _differences(study, kept, split, f"{name}-differences", title)


def _estimates(runs: list[Scores]) -> Estimates:
    parts, found = list(map(scores_by_group, runs)), {}
    factor = runs[0].measure.factor
    for label in parts[0]:
        low, high = significance.interval([part[label] for part in parts])
        found[label] = points((p[label].value for p in parts), factor), factor * low, factor * high
    return found


def _rows(found: dict[str, Estimates], labels: tuple[str, ...]) -> list[Row]:
    rows: list[Row] = []
    for label in sorted(set(labels)):
        rows.append({"group": label, "sentences": labels.count(label)})
        for name, estimates in found.items():
            mean, low, high = estimates[label]
            rows[-1][name, "score"] = mean
            rows[-1] |= {(name, "95% from"): Number(low), (name, "95% to"): Number(high)}
    return rows


def _figure(
    found: dict[str, Estimates], labels: tuple[str, ...], title: str, basis: Basis
) -> Figure:
    names = sorted(set(labels))
    figure, plot = style.new_figure(1.0 + len(names) * (0.15 + 0.09 * len(found)))
    entries = []
    for index, (name, estimates) in enumerate(found.items()):
        means, lows, highs = zip(*(estimates[label] for label in names), strict=True)
        rows = [row - 0.35 + 0.7 * (index + 0.5) / len(found) for row in range(len(names))]
        ink = style.system_colour(index)
        plot.hlines(rows, lows, highs, color=ink)
        (dots,) = plot.plot([mean.value for mean in means], rows, style.marker(index), color=ink)
        entries.append((dots, name))
    ticks = [f"{style.wrapped(name, 16, 1)} ({labels.count(name):,})" for name in names]
    plot.set_yticks(range(len(names)), ticks)
    plot.set(ylim=(len(names) - 0.5, -0.5), ylabel="group (sentences)")
    plot.set_xlabel("score, with 95% interval")
    plot.grid(axis="x")
    style.within_scale(plot, "x", basis.measure)
    figure.suptitle(style.wrapped(title, 48), fontsize=7.5)
    style.legend_below(figure, entries)
    return figure


def _differences(
    study: StudyResults, systems: list[SystemResults], split: str, name: str, title: str
) -> Table:
    rows: list[Row] = []
    tests: list[Difference] = []
    for a, b in (pair for family in contrast.families(study, split) for pair in family):
        if a in systems and b in systems:
            sides = (contrast.sentence_scores(study, system, split) for system in (a, b))
            found = significance.compare_by_group(*sides, paired=contrast.paired(a, b, split))
            names: Row = {"system": row_name(study, b), "against": row_name(study, a)}
            factor = a.basis(split).measure.factor
            rows += [names | {"group": g} | contrast.cells(d, factor) for g, d in found.items()]
            tests += found.values()
    holm = (
        "Holm's method corrects the p-values over each pair's groups; intervals are not corrected."
    )
    notes = [*contrast.interval_notes(tests), contrast.noise_note(tests), holm]
    return Table(name, f"Differences in {title}", rows, notes)
