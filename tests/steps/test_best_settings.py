import pytest

from gec_study import BestOf, Dataset, Decode, GecStudyError, Score, Store, presets
from gec_study.steps.best_settings import read_tried

SETUP = presets.cao("practice")
MODEL = SETUP.corrector(1).but(data=SETUP.train.sample(1500), recipe=SETUP.recipe.but(epochs=3))
DEV, TEST = Dataset("practice-dev", metric="plain").sample(60), Dataset("practice-test").sample(30)
BIASES = BestOf([8, 0, -3])


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return Store(tmp_path_factory.mktemp("store"))


def outputs(store, step):
    store.build(step)
    return step.stored_outputs(store.path)


def test_the_bias_moves_the_number_of_edits(store):
    def changed(bias):
        return sum(
            map(str.__ne__, outputs(store, Decode(MODEL, DEV, edit_bias=bias)), DEV.load().sources)
        )

    assert changed(-8) < changed(0) < changed(8)


@pytest.mark.parametrize(
    "settings",
    [
        {"edit_bias": BIASES},
        {"threshold": BestOf([0.99, 0.6]), "passes": 2, "edit_bias": BestOf([2, 1])},
    ],
)
def test_a_test_set_gets_the_setting_that_is_best_on_dev(store, settings):
    step = Score(Decode(MODEL, DEV, **settings))
    each = {
        one: Score(one).stored_scores(store.build(Score(one))).value
        for one in step.output.choice.candidates
    }
    best = max(each, key=each.get)
    assert step.stored_scores(store.build(step)).value == each[best] > min(each.values())
    assert step.output.search(store.path) == best.search(store.path)
    assert outputs(store, step.output.but(data=TEST)) == outputs(store, best.but(data=TEST))


def test_it_is_chosen_by_the_metric_of_the_score(store):
    step = Score(Decode(MODEL, DEV, edit_bias=BIASES), beta=2)
    value = step.stored_scores(store.build(step)).value
    assert value == max(row["score"] for row in read_tried(store.path(step.output.choice)))


def test_nothing_is_chosen_on_a_test_set_and_every_value_is_checked():
    with pytest.raises(GecStudyError, match="a dev set to choose the BestOf on"):
        Decode(MODEL, TEST, edit_bias=BIASES)
    with pytest.raises(GecStudyError, match="threshold is 2"):
        Decode(MODEL, DEV, threshold=BestOf([0.5, 2]))
