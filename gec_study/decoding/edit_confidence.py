"""How sure a model is of each edit that it made, and its output without the unsure ones."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from gec_study.scoring.annotation.plain_annotator import plain_edits

# For sources and an output of each, log p(output | source).
LogProbs = Callable[[list[str], list[str]], Sequence[float]]


class ScoredEdit(NamedTuple):
    start: int
    end: int
    correction: str
    confidence: float = 1.0


def scored_edits(
    sources: Sequence[str], outputs: Sequence[str], log_probs: LogProbs
) -> list[list[ScoredEdit]]:
    """An edit's confidence is p(edited) / (p(edited) + p(source)), with that edit alone made.

    This ranks edits far better than leaving each out of the whole output: see docs/decoding.md.
    """
    edits = [
        [ScoredEdit(each.start, each.end, each.correction) for each in plain_edits(*pair)]
        for pair in zip(sources, outputs, strict=True)
    ]
    variants = [
        (source, text)
        for source, made in zip(sources, edits, strict=True)
        if made
        for text in (source, *(applied(source, [edit]) for edit in made))
    ]
    scores = iter(log_probs(*map(list, zip(*variants, strict=True))) if variants else ())
    for made in filter(None, edits):
        copied = next(scores)
        made[:] = [edit._replace(confidence=_logistic(next(scores) - copied)) for edit in made]
    return edits


def confident(source: str, edits: Iterable[ScoredEdit], threshold: float) -> str:
    return applied(source, (edit for edit in edits if edit.confidence >= threshold))


def applied(source: str, edits: Iterable[ScoredEdit]) -> str:
    tokens = source.split()
    for edit in reversed(list(edits)):
        tokens[edit.start : edit.end] = edit.correction.split()
    return " ".join(tokens)


def _logistic(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2
