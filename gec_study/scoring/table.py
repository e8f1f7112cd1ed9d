"""Scores as text for a terminal, in percent."""

from gec_study.scoring.scores import Counts, Level, Scores


def format_scores(scores: Scores, level: Level | None) -> str:
    beta, total = scores.beta, scores.total
    if beta is None or total is None:
        return f"{scores.metric.upper()} {100 * scores.value:.2f}\n\n{scores.signature}"
    by_type = scores.by_type(level) if level else {}
    rows = [
        ["", "TP", "FP", "FN", "P", "R", f"F{beta:g}"],
        *([name, *_type_cells(counts, beta)] for name, counts in by_type.items()),
        ["Total", *_cells(total, beta)],
    ]
    width = max(len(name) for name, *_ in rows)
    lines = [name.ljust(width) + "".join(f" {c:>7}" for c in cells) for name, *cells in rows]
    return "\n".join([*lines, "", scores.signature])


def _cells(counts: Counts, beta: float) -> list[str]:
    shares = (counts.precision, counts.recall, counts.f(beta))
    return [*map(str, (counts.tp, counts.fp, counts.fn)), *(f"{100 * s:.2f}" for s in shares)]


def _type_cells(counts: Counts, beta: float) -> list[str]:
    """A dash where there is nothing to divide by, and ERRANT would print 100."""
    *numbers, precision, recall, f = _cells(counts, beta)
    if not counts.support:
        recall = f = "-"
    return [*numbers, precision if counts.tp + counts.fp else "-", recall, f]
