import pytest

from gec_study import Comparison, Dataset, Decode, GecStudyError, presets
from gec_study.cli.running import beside_other_revisions
from gec_study.errors import GecStudyWarning
from gec_study.home.home import Home

# With no corpus installed. Stored steps are found by these.
RELEASED_KEYS = {
    ("cao", "practice"): "decode-696a219db8e6d52d9981",
    ("cao_chinese", "practice"): "decode-e579cd6609cc4d213f4f",
    ("koyama", "practice"): "decode-fb475319658d50695d0f",
    ("cao", "cpu"): "decode-75a0c0ffbc2b0950e859",
    ("cao_chinese", "cpu"): "decode-0ffafcd4e23891b31387",
    ("koyama", "cpu"): "decode-ba409b9098635d8c813b",
    ("cao", "paper"): "decode-d2f4a367e81f87ee453a",
    ("cao_chinese", "paper"): "decode-ffbe21dbb57c89d196d1",
    ("koyama", "paper"): "decode-786c396845e531c58c71",
}


@pytest.mark.parametrize("revision", [{}, {"revision": 2}])
@pytest.mark.parametrize(("name", "size"), RELEASED_KEYS)
def test_a_preset_keeps_its_released_values(name, size, revision, monkeypatch, tmp_path):
    monkeypatch.setenv("GEC_STUDY_DATA", str(tmp_path))
    setup = getattr(presets, name)(size, **revision)
    model = setup.corrector(1)
    if name == "koyama":
        model = (model, setup.fine_tuned(setup.pre_trained(list(setup.back_translators), 1)))
    assert Decode(model, setup.tests[0]).key == RELEASED_KEYS[name, size]


def test_the_default_is_long_enough_to_compare_methods_and_there_is_no_other_revision():
    assert presets.cao("cpu").recipe.epochs >= 20
    for revision in (1, 3):
        with pytest.raises(GecStudyError, match="revision"):
            presets.pretrained("cpu", revision=revision)


@pytest.mark.parametrize("size", ["practice", "cpu", "gpu"])
def test_the_control_differs_from_a_condition_in_its_first_data_alone(size):
    setup = presets.koyama(size, revision=2)
    control, condition = setup.control(1), setup.fine_tuned(setup.pre_trained(["CNN", "LSTM"], 1))
    assert control == condition.but(init=condition.init.but(data=setup.train))
    assert condition.recipe == setup.corrector(1).recipe


def test_other_training_data_warns_of_the_vocabulary_that_stays():
    setup = presets.koyama("practice", revision=2)
    other = setup.train.sample(50)
    with pytest.warns(GecStudyWarning, match="with_train"):
        assert setup.but(train=other).vocabulary == setup.vocabulary
    assert setup.with_train(other).corrector(1).vocabulary.data == other


def test_another_revision_runs_beside_the_stored_one(minute, tmp_path):
    home = Home.at(tmp_path)
    first = Comparison("idea", {"none": lambda seed: minute.score(minute.corrector(seed))})
    second = first.but(revision=2)
    assert beside_other_revisions(second, home).name == "idea"
    home.journal("idea").begin(first, home.store)
    assert beside_other_revisions(first, home).name == "idea"
    assert beside_other_revisions(second, home).name == "idea-revision-2"


def test_a_training_scores_as_many_sentences_as_were_asked_for():
    plain = presets.low_resource("cpu")
    tuned = plain.following_the_score(2000).corrector(1)
    assert plain.corrector(1).dev == Dataset("bea-dev").sample(1000)
    assert tuned.dev == Dataset("bea-dev").sample(2000)
    assert tuned.init == plain.corrector(1).init


def test_a_longer_training_starts_from_the_same_pre_trained_model():
    short = presets.low_resource("cpu")
    longer = short.trained_longer(epochs=18).corrector(1)
    assert (longer.recipe.epochs, longer.recipe.learning_rate) == (18, 5e-3)
    assert longer.init == short.corrector(1).init
