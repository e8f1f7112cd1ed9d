"""Rankings as tables, as a page and as a data frame."""

from typing import TYPE_CHECKING, Any

from gec_study.corpora.lines import PathLike
from gec_study.corpora.named.catalogue import NAMED_SETS
from gec_study.home.home import Home
from gec_study.ranking.rankings import Ranked, Ranking, rankings
from gec_study.reports.contrast import noise_note
from gec_study.reports.exhibits import Number, Points, PValue, Row, Table
from gec_study.reports.output.environment import page_templates
from gec_study.reports.published import CAO_TABLE_1, CAO_TABLE_2, KOYAMA_TABLE_2, Published
from gec_study.reports.text import caveat_notes, counted, score_label
from gec_study.scoring.caveats import without_caveats
from gec_study.study.entry import DEV

if TYPE_CHECKING:
    import pandas as pd

COSTS = {
    "parameters": ("parameters (M)", 1e6),
    "training_seconds": ("training (min)", 60),
    "sentences_per_second": ("sentences/s", 1),
}


def leaderboard(
    on: str, home: PathLike | None = None, *, metric: str | None = None, sort: str | None = None
) -> "pd.DataFrame":
    """The runs of all studies on the set `on`, as `gec-study leaderboard` ranks them.

    Scores are fractions of 1. Only rows with the same `table` are comparable. `sort` names an error
    type, whose score becomes a column.
    """
    return as_frame(rankings(on, Home.at(home), metric, sort), sort)


def as_frame(found: list[Ranking], error_type: str | None) -> "pd.DataFrame":
    import pandas as pd

    rows: list[dict[str, Any]] = []
    for number, ranking in enumerate(found, 1):
        basis = ranking.basis
        about = {"table": number, "set": basis.gold, "metric": basis.metric, "quoted": False}
        rows += [about | _values(row, error_type) for row in ranking.rows]
        for system, figures in _quoted(ranking):
            names = ["precision", "recall", basis.measure.key][-len(figures) :]
            scores = {
                name: float(figure) / 100 for name, figure in zip(names, figures, strict=True)
            }
            rows.append(
                about | {"quoted": True, "study": system.paper, "run": _name(system)} | scores
            )
    return pd.DataFrame(rows).astype({"rank": "Int64", "seeds": "Int64"})


def _values(row: Ranked, error_type: str | None) -> dict[str, Any]:
    own, (low, high) = row.standing, row.interval or (None, None)
    key = own.basis.measure.key
    values: dict[str, Any] = {
        "rank": row.rank,
        "study": own.study,
        "run": own.run,
        "seeds": len(own.seeds),
    }
    values |= {"precision": own.precision, "recall": own.recall, key: own.score}
    values |= {f"{key}_std": own.deviation, "low": low, "high": high, "against_best": row.verdict}
    values |= {"p": row.against_best and row.against_best.p_value}
    values |= {f"{key}/{error_type}": own.by_type.get(error_type)} if error_type else {}
    values |= {name: own.cost.get(name) for name in COSTS}
    values |= {"imported": own.imported, "also_in": "; ".join(row.also_in), "run_id": own.run_id}
    return values | {"signature": own.basis.signature, "gold_hash": own.basis.gold_hash}


def as_tables(found: list[Ranking], error_type: str | None, top: int = 0) -> list[Table]:
    """With `top`, only so many of each ranking's rows."""
    tables = []
    for number, ranking in enumerate(found, 1):
        shown = ranking.rows[: top or None]
        rows = [_row(row, error_type) for row in shown]
        quoted = [_quoted_row(ranking, *each) for each in _quoted(ranking)]
        notes = _notes(ranking, shown, bool(quoted))
        if len(found) > 1:
            notes.append("Scores of another scorer, gold or sample stand in a table of their own.")
        split = (
            DEV if any(row.standing.split.partition("/")[0] == DEV for row in ranking.rows) else ""
        )
        title, name = score_label(split, ranking.basis), f"leaderboard-{number}"
        tables.append(Table(name, title, rows + quoted, notes, rules=[len(rows)]))
    return tables


def as_page(on: str, tables: list[Table]) -> str:
    template = page_templates().get_template("leaderboard.html")
    return template.render(on=on, shown=tables, run_links={}, explorer=None)


def _row(row: Ranked, error_type: str | None) -> Row:
    own = row.standing
    measure, factor = own.basis.measure, own.basis.measure.factor
    study = own.study + f" (and {counted(len(row.also_in), 'other')})" * bool(row.also_in)
    cells: Row = {"rank": row.rank, "study": study, "run": own.run, "seeds": len(own.seeds)}
    if own.precision is not None and own.recall is not None:
        cells |= {"P": Number(100 * own.precision), "R": Number(100 * own.recall)}
    spread = None if own.deviation is None else factor * own.deviation
    cells[measure.label] = Points(factor * own.score, spread)
    if error_type in own.by_type:
        cells[f"{measure} {error_type}"] = Points(100 * own.by_type[error_type])
    for name, end in zip(("from", "to"), row.interval or (), strict=False):
        cells["95% interval", name] = Number(factor * end)
    cells["against the best"] = row.verdict
    cells["p"] = PValue(row.against_best.p_value) if row.against_best else None
    for name, (heading, unit) in COSTS.items():
        if value := own.cost.get(name, 0) / unit:
            cells[heading] = Number(value, style=",.0f" if value >= 100 else ".3g")
    return cells


def _quoted(ranking: Ranking) -> list[tuple[Published, list[str]]]:
    every = (
        (each, each.beside(ranking.basis)) for each in (*CAO_TABLE_1, *CAO_TABLE_2, *KOYAMA_TABLE_2)
    )
    return sorted((pair for pair in every if pair[1]), key=lambda pair: -float(pair[1][-1]))


def _name(system: Published) -> str:
    return (
        system.name + ", ensemble" * system.ensemble + f" ({system.source})" * bool(system.source)
    )


def _quoted_row(ranking: Ranking, system: Published, figures: list[str]) -> Row:
    cells: Row = {"study": f"quoted: {system.paper}", "run": _name(system)}
    names = ["P", "R", ranking.basis.measure.label][-len(figures) :]
    for name, figure in zip(names, figures, strict=True):
        cells[name] = Number(float(figure), style=f".{len(figure.partition('.')[2])}f")
    return cells


def _notes(ranking: Ranking, shown: list[Ranked], has_quoted: bool) -> list[str]:
    basis, count = ranking.basis, len(ranking.rows)
    scored = f"This home has scored {counted(count, 'system')} on {basis.gold} in this way"
    scored += (
        f", and {ranking.unlisted:,} more before their fine-tuning." if ranking.unlisted else "."
    )
    named = NAMED_SETS.get(basis.gold.partition("[")[0])
    is_test = named.role == "test" if named else all(DEV not in r.standing.split for r in shown)
    notes = [scored + " The more there are, the more optimistic the best test score is." * is_test]
    if len(shown) < count:
        notes.append(f"These are the first {len(shown):,}. --top 0 shows all.")
    tests = [row.against_best for row in ranking.rows if row.against_best]
    if tests:
        holm = f"p-values have Holm's correction for {counted(len(tests), 'comparison')}."
        notes += [holm, noise_note(tests)]
    if any(row.interval is None for row in shown):
        notes.append(
            "A run without an interval has only a server's totals, or has lost its artifacts."
        )
    if has_quoted:
        notes.append("Quoted rows are the papers' own figures. They are neither ranked nor tested.")
    bases = ((row.standing.run, row.standing.basis) for row in shown)
    return [*notes, *caveat_notes(bases), without_caveats(basis.signature)]
