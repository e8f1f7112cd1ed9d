"""Intervals by error type, where a type may have only a few edits."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gec_study.scoring.scores import Counts, JudgedEdit, ScoredSentence, Scores
from gec_study.scoring.significance import compare_by_type

TYPES, SENTENCES = 300, 200
# Of A and of B: the chance of correcting an error, and wrong edits for each error.
SYSTEMS = {
    "equal": ((0.5, 0.3), (0.5, 0.3)),
    "apart": ((0.3, 0.3), (0.7, 0.2)),
    "near 100": ((0.9, 0.05), (0.99, 0.01)),
    "near 0": ((0.02, 0.05), (0.15, 0.1)),
    "opposite": ((0.05, 0.3), (0.95, 0.02)),
}


def run_of(sentences):
    """From each sentence's edits, as (verdict, type)."""
    scored = tuple(
        ScoredSentence("", "", 0, tuple(JudgedEdit(v, 0, 1, "", f"R:{t}") for v, t in edits))
        for edits in sentences
    )
    value = Counts.of(edit for each in scored for edit in each.edits).f()
    return Scores("errant", "simulated", "gold", "id", value, 0.5, scored)


def true_f(recall, wrong):
    return 1.25 * recall / (recall + wrong + 0.25)


def simulated(systems, gold_edits, seeds, generator):
    """Each type is an experiment of its own. Runs share 70% of their luck, as real ones do."""
    shape = (2, gold_edits, TYPES)
    common, sides = generator.random(shape), []
    places = np.argsort(generator.random((SENTENCES, TYPES)), axis=0)
    for recall, wrong in systems:
        sides.append([])
        for _ in range(seeds):
            luck = np.where(generator.random(shape) < 0.3, generator.random(shape), common)
            sentences = [[] for _ in range(SENTENCES)]
            for (edit, kind), chance in np.ndenumerate(luck[0]):
                sentences[places[edit, kind]].append(("tp" if chance < recall else "fn", kind))
            for edit, kind in np.argwhere(luck[1] < wrong):
                sentences[places[-1 - edit, kind]].append(("fp", kind))
            sides[-1].append(run_of(sentences))
    return sides


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [1, 3])
@pytest.mark.parametrize("gold_edits", [1, 3, 10, 30, 100])
@pytest.mark.long
def test_intervals_of_rare_types_cover_the_true_difference(gold_edits, seeds):
    generator, coverage = np.random.default_rng(0), {}
    for name, systems in SYSTEMS.items():
        a, b = simulated(systems, gold_edits, seeds, generator)
        found = compare_by_type(a, b, paired=True, resamples=200).values()
        truth = true_f(*systems[1]) - true_f(*systems[0])
        coverage[name] = np.mean([each.interval[0] <= truth <= each.interval[1] for each in found])
    print(gold_edits, seeds, {name: f"{share:.1%}" for name, share in coverage.items()})
    assert min(coverage.values()) >= (0.91 if gold_edits > 1 else 0.85)
    if (gold_edits, seeds) == (100, 1):
        assert np.mean(list(coverage.values())) <= 0.975  # not by being wide


outcomes = st.lists(st.sampled_from(["tp", "fn", "fp fn"]), min_size=4, max_size=4)


@given(st.lists(outcomes, min_size=1, max_size=6), st.booleans())
def test_an_interval_has_a_width_and_needs_no_clipping(sentences, paired):
    runs = [run_of([[(v, "X") for v in each[n].split()] for each in sentences]) for n in range(4)]
    for a, b in ((runs[:1], runs[1:2]), (runs[:2], runs[2:])):
        found = compare_by_type(a, b, paired=paired, resamples=100)["X"]
        low, high = found.interval
        assert found.difference == pytest.approx(
            np.mean([run.value for run in b]) - np.mean([run.value for run in a])
        )
        assert -1 <= low <= found.difference <= high <= 1 and high - low > 0.2
        assert all(abs(end) < 1 or end == found.difference for end in found.interval)
        assert found.p_value >= 0.05 or not low <= 0 <= high
