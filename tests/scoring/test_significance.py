from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from gec_study.corpora.dataset import Dataset
from gec_study.errors import GecStudyError
from gec_study.scoring import bootstrap
from gec_study.scoring.built_in import METRICS
from gec_study.scoring.metrics import score
from gec_study.scoring.scores import Counts, JudgedEdit, ScoredSentence, Scores
from gec_study.scoring.significance import compare, compare_by_type, interval

SIMULATIONS, SENTENCES = 400, 1000


def run_of(*sentences):
    value = Counts.of(edit for each in sentences for edit in each.edits).f()
    return Scores("errant", "simulated", "gold", "id", value, 0.5, sentences)


def sentence(*edits):
    """Edits such as "tp R:DET"."""
    return ScoredSentence("", "", 0, tuple(JudgedEdit(e[:2], 0, 1, "", e[3:]) for e in edits))


FIXED, SPOILT = sentence("tp R:X"), sentence("fp R:X", "fn R:X")


def simulated(generator, seeds, deviation):
    """Two systems whose true F is 0.5, on one test set drawn afresh.

    Each sentence has one error, which a run mends or spoils, so F is the share mended. Sentences
    have a difficulty, systems disagree on some, and a run's skill deviates by `deviation`.
    """
    difficulty, sides = generator.random(SENTENCES), []
    for _ in "AB":
        own = np.where(generator.random(SENTENCES) < 0.05, generator.random(SENTENCES), difficulty)
        skills = generator.normal(0.5, deviation, seeds)
        sides.append([run_of(*(FIXED if d < skill else SPOILT for d in own)) for skill in skills])
    return sides


@pytest.mark.parametrize(
    ("seeds", "deviation", "paired"), [(1, 0, False), (3, 0.01, False), (3, 0.01, True)]
)
@pytest.mark.slow
@pytest.mark.long
def test_with_no_true_difference_five_percent_are_rejected(seeds, deviation, paired):
    generator, rejected, covered, covered_alone = np.random.default_rng(0), 0, 0, 0
    for seed in range(SIMULATIONS):
        a, b = simulated(generator, seeds, deviation)
        result = compare(a, b, paired=paired, resamples=200, seed=seed)
        low, high = interval(a, resamples=200, seed=seed)
        rejected += result.p_value < 0.05
        covered += result.interval[0] <= 0 <= result.interval[1]
        covered_alone += low <= 0.5 <= high
        assert result.counts_training_noise == (seeds > 1)
    print(f"rejected {rejected}, covered {covered} and {covered_alone} of {SIMULATIONS}")
    assert 0.025 <= rejected / SIMULATIONS <= 0.08
    assert 0.92 <= covered / SIMULATIONS <= 0.975
    assert 0.92 <= covered_alone / SIMULATIONS <= 0.975


@pytest.mark.parametrize("paired", [True, False])
def test_without_sentence_noise_it_is_the_t_test(paired):
    def runs(mended):
        edits = [["tp R:X"] * n + ["fp R:X", "fn R:X"] * (20 - n) for n in mended]
        return [run_of(*[sentence(*each)] * 50) for each in edits]

    a, b = np.array([8, 10, 11]), np.array([10, 11, 15])
    theirs = stats.ttest_rel(b, a) if paired else stats.ttest_ind(b, a, equal_var=False)
    ours = compare(runs(a), runs(b), paired=paired, resamples=100)
    assert ours.p_value == pytest.approx(theirs.pvalue)
    assert ours.interval == pytest.approx(np.array(theirs.confidence_interval()) / 20)


@pytest.mark.parametrize(
    "metric", [name for name in METRICS if name not in ("cherrant", "scribendi")]
)
def test_every_metric_can_be_compared(metric):
    gold = Dataset("practice-dev").sample(40)
    sentences = gold.load().sentences
    half = [s.source if n % 2 else s.references[0] for n, s in enumerate(sentences)]
    worse, better = (score(h, gold, metric) for h in (half, [s.references[0] for s in sentences]))
    same = compare([worse], [worse], paired=True)
    assert (same.difference, same.p_value) == (0, 1) and same.interval == pytest.approx((0, 0))
    result = compare([worse], [better], paired=False)
    assert result.difference == pytest.approx(better.value - worse.value) and result.p_value < 0.05
    assert result == compare([worse], [better], paired=False)
    assert result != compare([worse], [better], paired=False, seed=1)
    low, high = interval([worse])
    assert 0 < low < worse.value < high < 1
    if worse.beta is None:
        with pytest.raises(GecStudyError, match="no error types"):
            compare_by_type([worse], [better], paired=False)
    else:
        by_type = compare_by_type([worse], [better], paired=False, resamples=100)
        assert max(each.difference for each in by_type.values()) > 0


def test_types_of_a_resample_add_up_to_its_total():
    kinds = [FIXED, SPOILT, sentence("tp M:Y", "fp U:Z"), sentence()]
    run = run_of(*kinds * 10)
    by_type = bootstrap.type_statistics(run, "main", list(run.by_type("main")))
    whole = bootstrap.resampled_totals(bootstrap.sentence_statistics(run), 100, seed=3)
    assert (bootstrap.resampled_totals(by_type, 100, seed=3).sum(axis=1) == whole).all()
    assert len(np.unique(whole, axis=0)) > 50


def test_holms_correction():
    def run(**mended):
        edits = [f"{'tp' if n < k else 'fn'} R:{t}" for t, k in mended.items() for n in range(80)]
        return [run_of(*map(sentence, edits))]

    def alone(kind):
        only = [
            replace(
                r,
                sentences=tuple(
                    s if s.edits[0].type[2:] == kind else sentence() for s in r.sentences
                ),
            )
            for (r,) in (a, b)
        ]
        return compare_by_type(only[:1], only[1:], paired=False)[kind].p_value

    a, b = run(X=30, Y=30, Z=30), run(X=42, Y=37, Z=30)
    results = compare_by_type(a, b, paired=False)
    corrected = [results[kind].p_value for kind in "XYZ"]
    assert corrected == pytest.approx([3 * alone("X"), 2 * alone("Y"), 1])


def test_three_sentences_prove_nothing_and_a_type_without_gold_is_left_out():
    common = [FIXED, SPOILT, sentence("fp U:NONE")] * 30
    a, b = (run_of(*common, *[sentence(f"{verdict} M:RARE")] * 3) for verdict in ("fn", "tp"))
    results = compare_by_type([a], [b], paired=False)
    assert set(results) == {"X", "RARE"}
    assert results["RARE"].difference == 1 and results["RARE"].p_value >= 0.25


def test_runs_that_do_not_belong_together_are_refused():
    run = run_of(FIXED, SPOILT)
    for other, paired, message in [
        ([replace(run, signature="another")], False, "different ways"),
        ([replace(run, gold_identity="another")], False, "different gold"),
        ([run, run], True, "cannot be paired"),
        ([], False, "no scores"),
    ]:
        with pytest.raises(GecStudyError, match=message):
            compare([run], other, paired=paired)
    with pytest.raises(GecStudyError, match="resamples"):
        interval([run], resamples=10**9)
