"""Scores of resampled test sets. Every metric is a function of a sum over sentences."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from gec_study.scoring.gleu import gleu_of
from gec_study.scoring.green import GREEN_STATISTICS, green_of
from gec_study.scoring.scores import Level, Scores, Verdict

_CELLS_AT_ONCE = 2_000_000


def resampled_totals(statistics: np.ndarray, resamples: int, seed: int) -> np.ndarray:
    """Sums over the first axis: row 0 for the test set as it is, then a row for each resample.

    The sentences drawn depend only on their number and the seed, so all systems share them.
    """
    size = len(statistics)
    flat, generator = statistics.reshape(size, -1), np.random.default_rng(seed)
    sums, step = [flat.sum(axis=0, keepdims=True)], max(1, _CELLS_AT_ONCE // size)
    for done in range(0, resamples, step):
        drawn = generator.integers(size, size=(min(step, resamples - done), size))
        drawn += size * np.arange(len(drawn))[:, None]
        times = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        sums.append(times.astype(float) @ flat)
    return np.concatenate(sums).reshape(-1, *statistics.shape[1:])


def sentence_statistics(scores: Scores) -> np.ndarray:
    """A row for each sentence: tp, fp and fn against its chosen annotator, or those of n-grams."""
    if scores.beta is None:
        return np.array([sentence.ngrams for sentence in scores.sentences])
    counts = (sentence.counts for sentence in scores.sentences)
    return np.array([(each.tp, each.fp, each.fn) for each in counts], dtype=float)


def type_statistics(scores: Scores, level: Level, types: Sequence[str]) -> np.ndarray:
    """Counts by (sentence, type, verdict)."""
    column = {name: index for index, name in enumerate(types)}
    table = np.zeros((len(scores.sentences), len(types), 3))
    for row, sentence in enumerate(scores.sentences):
        for edit in sentence.edits:
            if (name := edit.category(level)) in column:
                table[row, column[name], get_args(Verdict).index(edit.verdict)] += 1
    return table


def value_of(totals: np.ndarray, beta: float | None, when_empty: float = 1.0) -> np.ndarray:
    """F, or with no beta GLEU or GREEN, from summed statistics on the last axis."""
    if beta is None:
        return (green_of if totals.shape[-1] == GREEN_STATISTICS else gleu_of)(totals)
    tp, fp, fn = np.moveaxis(totals, -1, 0)
    hits = (1 + beta**2) * tp
    edits = hits + fp + beta**2 * fn
    return np.divide(hits, edits, out=np.full_like(hits, when_empty), where=edits > 0)
