from collections import Counter

import pytest

from gec_study import (
    BackTranslate,
    Dataset,
    GecStudyError,
    Sampling,
    SeedCorpus,
    Store,
    SyntheticErrors,
    Work,
)
from gec_study.scoring.annotation.word_changes import word_changes
from gec_study.steps.noising.confusions import Confusions
from gec_study.steps.noising.noiser import Noiser

CLEAN, REAL = SeedCorpus(Dataset("practice-seed"), 1500), Dataset("practice-train").sample(1500)


@pytest.fixture(scope="module")
def pairs_of(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("store"))
    return lambda step: list(step.text_pairs(Work(store.build(step), store.path, "cpu", 1)))


def rate(pairs):
    edits = sum(len(word_changes(right, wrong)) for wrong, right in pairs)
    return edits / sum(len(right.split()) for _, right in pairs)


@pytest.mark.parametrize("kind", ["spelling", "inflection", "function_words"])
def test_each_kind_of_error_has_the_rate_that_is_asked_for(pairs_of, kind):
    rates = {"spelling": 0, "inflection": 0, "function_words": 0} | {kind: 0.03}
    assert rate(pairs_of(SyntheticErrors(CLEAN, **rates))) == pytest.approx(0.03, rel=0.15)


def test_fitted_errors_have_the_rate_of_the_corpus_and_copies_differ(pairs_of):
    real = [(each.source, each.references[0]) for each in REAL.load().sentences]
    made = pairs_of(SyntheticErrors(CLEAN, fit_to=REAL, copies=2))
    assert rate(made) == pytest.approx(rate(real), rel=0.15)
    assert made[:1500] != made[1500:]
    assert [right for _, right in made[:1500]] == [right for _, right in made[1500:]]
    assert rate(pairs_of(SyntheticErrors(CLEAN, fit_to=REAL, scale=0.5))) < 0.6 * rate(made)


def test_fitted_errors_are_the_corpus_s_own_confusions():
    confusions = Confusions.fitted([("er sieht der Hund", "er sieht den Hund")] * 50, set())
    noiser = Noiser(confusions, confusions.rates, Counter(["ich", "mag", "den", "Wald"]), seed=1)
    assert {noiser("ich mag den Wald") for _ in range(100)} == {
        "ich mag den Wald",
        "ich mag der Wald",
    }


def test_no_test_set_is_fitted_to():
    with pytest.raises(GecStudyError, match="no test set"):
        SyntheticErrors(CLEAN, fit_to=Dataset("practice-test"))


def test_sampling_follows_its_seed_and_the_likeliest_token_alone_is_greedy(pairs_of, minute):
    step = BackTranslate(
        model=minute.corrector(1).but(reverse=True), clean=minute.clean, noise=0, beam=1
    )
    assert pairs_of(step.but(noise=Sampling(top_k=1))) == pairs_of(step)
    sampled = step.but(noise=Sampling())
    assert pairs_of(step) != pairs_of(sampled) != pairs_of(sampled.but(seed=2))
