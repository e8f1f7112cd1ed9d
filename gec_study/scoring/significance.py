"""Intervals and tests that count the choice of test sentences and, given seeds, training noise."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gec_study.errors import GecStudyError
from gec_study.scoring.bootstrap import (
    formula_of,
    resampled_totals,
    resampled_values,
    sentence_statistics,
    type_statistics,
)
from gec_study.scoring.caveats import without_caveats
from gec_study.scoring.groups import scores_by_group
from gec_study.scoring.intervals import CONFIDENCE as CONFIDENCE
from gec_study.scoring.intervals import Difference as Difference
from gec_study.scoring.intervals import estimate
from gec_study.scoring.metric import FScore
from gec_study.scoring.scores import Level, Scores

FEWEST_RESAMPLES, MOST_RESAMPLES = 100, 100_000


def interval(
    runs: Sequence[Scores], *, resamples: int = 10_000, seed: int = 0
) -> tuple[float, float]:
    """The 95% interval of one system's mean score, from one `Scores` for each training seed."""
    _check([runs], resamples)
    return _interval(*_resample(runs, resamples, seed), runs[0].bounds)


def against_one(
    a: Sequence[Scores], others: Sequence[tuple[Sequence[Scores], bool]], resamples: int = 10_000
) -> list[tuple[tuple[float, float], Difference]]:
    """`interval` of each other system and `compare` with `a`, from one drawing of the resamples.

    Each comes with whether it is paired with `a`.
    """
    _check([a, *(runs for runs, _ in others)], resamples)
    statistics, values = _resample([*a, *(run for runs, _ in others for run in runs)], resamples, 0)
    found, start = [], len(a)
    for runs, paired in others:
        own = list(range(start, start := start + len(runs)))
        both = [*range(len(a)), *own]
        test = _difference(statistics[:, both], values[:, both], len(a), paired, a[0].bounds)
        found.append((_interval(statistics, values[:, own], a[0].bounds), test))
    return found


def _interval(
    statistics: np.ndarray, values: np.ndarray, bounds: tuple[float, float]
) -> tuple[float, float]:
    low, high = estimate([values], len(statistics)).t_test().interval
    return max(low, bounds[0]), min(high, bounds[1])


def compare(
    a: Sequence[Scores],
    b: Sequence[Scores],
    *,
    paired: bool,
    resamples: int = 10_000,
    seed: int = 0,
) -> Difference:
    """Sentences are always paired. `paired` says that a[i] and b[i] share a training seed."""
    _check([a, b], resamples, paired)
    return _difference(*_resample([*a, *b], resamples, seed), len(a), paired, a[0].bounds)


def _difference(
    statistics: np.ndarray,
    values: np.ndarray,
    split: int,
    paired: bool,
    bounds: tuple[float, float],
) -> Difference:
    differing = _differing(statistics, split)
    found, (low, high) = estimate(_sides(values, split, paired), differing), bounds
    result = _with_floor(found.t_test(low - high, high - low), differing)
    if not result.is_untestable:
        return result
    # So few sentences give an interval that is mostly beyond any score that B could have.
    base = float(values[0, :split].mean())
    ends = min(low - base, found.value), max(high - base, found.value)
    return _with_floor(found.t_test(*ends), differing)


def compare_by_type(
    a: Sequence[Scores],
    b: Sequence[Scores],
    *,
    paired: bool,
    level: Level = "main",
    resamples: int = 10_000,
    seed: int = 0,
) -> dict[str, Difference]:
    """For each type with gold edits in every run. Holm corrects p-values, but not intervals.

    It compares F, or recall if any run's own edits have no types.
    """
    _check([a, b], resamples, paired)
    runs = [*a, *b]
    tables = [run.gold_types(level) for run in runs]
    if (beta := a[0].beta) is None:
        raise GecStudyError(f"The metric {a[0].metric} has no error types. Use errant or plain.")
    types = [name for name in tables[0] if all(name in table for table in tables)]
    measure = partial(FScore(beta).score, when_empty=0)
    if any(run.recall_only for run in runs):
        measure = partial(_recall)
    statistics = np.stack([type_statistics(run, level, types) for run in runs], axis=1)
    observed = measure(statistics.sum(axis=0))
    padded = np.concatenate([statistics, _pseudo_sentences(statistics, len(a))])
    values = measure(resampled_totals(padded, resamples, seed))
    results = {}
    for index, name in enumerate(types):
        difference = float(observed[len(a) :, index].mean() - observed[: len(a), index].mean())
        found = estimate(_sides(values[:, :, index], len(a), paired), len(padded))
        differing = _differing(statistics[:, :, index], len(a))
        results[name] = _with_floor(found.score_test(difference), differing)
    return _with_holm(results)


def compare_by_group(
    a: Sequence[Scores],
    b: Sequence[Scores],
    *,
    paired: bool,
    resamples: int = 10_000,
    seed: int = 0,
) -> dict[str, Difference]:
    """`compare` on each group's own sentences. Holm corrects p-values, but not intervals."""
    _check([a, b], resamples, paired)
    if any(run.groups != a[0].groups for run in (*a, *b)):
        raise GecStudyError(
            f"These runs do not divide {a[0].gold} into the same groups. Score them with one "
            "file of labels."
        )
    first, second = (list(map(scores_by_group, side)) for side in (a, b))
    test = partial(compare, paired=paired, resamples=resamples, seed=seed)
    return _with_holm(
        {g: test([run[g] for run in first], [run[g] for run in second]) for g in first[0]}
    )


def _with_holm(results: dict[str, Difference]) -> dict[str, Difference]:
    corrected = 0.0
    for rank, name in enumerate(sorted(results, key=lambda name: results[name].p_value)):
        corrected = min(1.0, max(corrected, (len(results) - rank) * results[name].p_value))
        results[name] = replace(results[name], p_value=corrected)
    return results


def _recall(totals: np.ndarray) -> np.ndarray:
    return totals[..., 0] / np.maximum(totals[..., 0] + totals[..., 2], 1)


def _resample(runs: Sequence[Scores], resamples: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Statistics by (sentence, run), and scores by (resample, run) with the observed in row 0."""
    statistics = np.stack([sentence_statistics(run) for run in runs], axis=1)
    if runs[0].resampled:
        values = np.array([resampled_values(run, resamples, seed) for run in runs]).T
    else:  # all runs at once, since drawing the resamples takes most of the time
        values = formula_of(runs[0]).score(resampled_totals(statistics, resamples, seed))
    # GLEU of averaged statistics is a hair away from the average GLEU that a run reports.
    return statistics, np.array([run.value for run in runs]) + (values - values[0])


def _pseudo_sentences(statistics: np.ndarray, split: int) -> np.ndarray:
    """One that only A corrects and one that only B does, after Bonett and Price (2012).

    Without them, systems that agree on a type's three edits would seem to be exactly equal.
    """
    added = np.empty((2, *statistics.shape[1:]))
    added[:] = 0, 1, 1
    added[0, :split] = added[1, split:] = 1, 0, 0
    return added


def _sides(values: np.ndarray, split: int, paired: bool) -> list[np.ndarray]:
    """Terms that add up to B minus A. The runs before `split` are A's."""
    a, b = values[:, :split], values[:, split:]
    return [b - a] if paired else [-a, b]


def _differing(statistics: np.ndarray, split: int) -> int:
    alike = np.isclose(statistics[:, :split].mean(axis=1), statistics[:, split:].mean(axis=1))
    return int((~alike.all(axis=-1)).sum())


def _with_floor(result: Difference, differing: int) -> Difference:
    """However large the difference, a few sentences can all favour one side by chance."""
    p_value = min(1.0, max(result.p_value, 2.0 ** (1 - differing)))
    return replace(result, p_value=p_value, differing=differing)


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
        if without_caveats(run.signature) != without_caveats(first.signature):
            raise GecStudyError(
                f"These runs were scored in different ways: {first.signature} and "
                f"{run.signature}. Score them again with the same metric, options and versions."
            )
