"""Intervals and tests that count the choice of test sentences and, given seeds, training noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gec_study.errors import GecStudyError
from gec_study.scoring.bootstrap import (
    resampled_totals,
    sentence_statistics,
    type_statistics,
    value_of,
)
from gec_study.scoring.metrics import METRICS
from gec_study.scoring.scores import Level, Scores

CONFIDENCE = 0.95
FEWEST_RESAMPLES, MOST_RESAMPLES = 100, 100_000


@dataclass(frozen=True)
class Comparison:
    """B minus A in fractions of 1, its 95% interval, and a two-sided p-value."""

    difference: float
    interval: tuple[float, float]
    p_value: float
    counts_training_noise: bool


def interval(
    runs: Sequence[Scores], *, resamples: int = 10_000, seed: int = 0
) -> tuple[float, float]:
    """The 95% interval of one system's mean score, from one `Scores` for each training seed."""
    _check([runs], resamples)
    statistics, values = _resample(runs, resamples, seed)
    low, high = _estimate([values], len(statistics)).interval
    return max(low, 0.0), high


def compare(
    a: Sequence[Scores],
    b: Sequence[Scores],
    *,
    paired: bool,
    resamples: int = 10_000,
    seed: int = 0,
) -> Comparison:
    """Sentences are always paired. `paired` says that a[i] and b[i] share a training seed."""
    _check([a, b], resamples, paired)
    return _difference(*_resample([*a, *b], resamples, seed), len(a), paired)


def compare_by_type(
    a: Sequence[Scores],
    b: Sequence[Scores],
    *,
    paired: bool,
    level: Level = "main",
    resamples: int = 10_000,
    seed: int = 0,
) -> dict[str, Comparison]:
    """For each type with gold edits in every run. Holm corrects p-values, but not intervals."""
    _check([a, b], resamples, paired)
    runs = [*a, *b]
    tables = [run.by_type(level) for run in runs]
    if a[0].metric in METRICS and not METRICS[a[0].metric].has_types:
        raise GecStudyError(f"The metric {a[0].metric} has no error types. Use errant or plain.")
    types = [t for t in tables[0] if all(t in table and table[t].support for table in tables)]
    statistics = np.stack([type_statistics(run, level, types) for run in runs], axis=1)
    values = value_of(resampled_totals(statistics, resamples, seed), a[0].beta, when_empty=0)
    results = {
        name: _difference(statistics[:, :, index], values[:, :, index], len(a), paired)
        for index, name in enumerate(types)
    }
    corrected = 0.0
    for rank, name in enumerate(sorted(types, key=lambda t: results[t].p_value)):
        corrected = min(1.0, max(corrected, (len(types) - rank) * results[name].p_value))
        results[name] = replace(results[name], p_value=corrected)
    return results


def _resample(runs: Sequence[Scores], resamples: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Statistics by (sentence, run), and scores by (resample, run) with the observed in row 0."""
    statistics = np.stack([sentence_statistics(run) for run in runs], axis=1)
    values = value_of(resampled_totals(statistics, resamples, seed), runs[0].beta)
    # GLEU of averaged statistics is a hair away from the average GLEU that a run reports.
    return statistics, np.array([run.value for run in runs]) + (values - values[0])


def _difference(statistics: np.ndarray, values: np.ndarray, split: int, paired: bool) -> Comparison:
    """The runs before `split` are A's."""
    a, b = values[:, :split], values[:, split:]
    alike = np.isclose(statistics[:, :split].mean(axis=1), statistics[:, split:].mean(axis=1))
    differing = int((~alike.all(axis=-1)).sum())
    result = _estimate([b - a] if paired else [-a, b], differing)
    # However large the difference, a few sentences can all favour one side by chance.
    return replace(result, p_value=min(1.0, max(result.p_value, 2.0 ** (1 - differing))))


def _estimate(groups: list[np.ndarray], sentences: int) -> Comparison:
    """The sum of the groups' means over seeds, with Welch and Satterthwaite's t interval."""
    from scipy.special import stdtr, stdtrit

    means = np.sum([group.mean(axis=1) for group in groups], axis=0)
    observed = float(means[0])
    seeded = [group[0] for group in groups if group.shape[1] > 1]
    # Each source of noise, as a variance with its degrees of freedom.
    parts = [(float(means[1:].var(ddof=1)), max(sentences - 1, 1))]
    parts += [(float(seeds.var(ddof=1)) / len(seeds), len(seeds) - 1) for seeds in seeded]
    margin, p_value = 0.0, float(not observed)
    if variance := sum(part for part, _ in parts):
        freedom = 1 / sum((part / variance) ** 2 / degrees for part, degrees in parts)
        margin = math.sqrt(variance) * float(stdtrit(freedom, (1 + CONFIDENCE) / 2))
        p_value = 2 * float(stdtr(freedom, -abs(observed) / math.sqrt(variance)))
    bounds = max(observed - margin, -1.0), min(observed + margin, 1.0)
    return Comparison(observed, bounds, p_value, len(seeded) == len(groups))


def _check(sides: list[Sequence[Scores]], resamples: int, paired: bool = False) -> None:
    if not FEWEST_RESAMPLES <= resamples <= MOST_RESAMPLES:
        raise GecStudyError(
            f"{resamples:,} resamples: give from {FEWEST_RESAMPLES:,} to {MOST_RESAMPLES:,}."
        )
    if not all(sides):
        raise GecStudyError("A system has no scores. Give one for each of its training seeds.")
    if paired and len(sides[0]) != len(sides[1]):
        raise GecStudyError(
            f"{len(sides[0])} runs cannot be paired with {len(sides[1])}. "
            "Give the same seeds on both sides, or compare them unpaired."
        )
    first, *others = (run for side in sides for run in side)
    for run in others:
        if run.gold_identity != first.gold_identity:
            raise GecStudyError(
                f"These runs were scored on different gold: {first.gold} "
                f"({first.gold_identity[:8]}) and {run.gold} ({run.gold_identity[:8]}). "
                "Score them on the same set."
            )
        if run.signature != first.signature:
            raise GecStudyError(
                f"These runs were scored in different ways: {first.signature} and "
                f"{run.signature}. Score them again with the same metric, options and versions."
            )
