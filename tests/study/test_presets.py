import pytest

from gec_study import Comparison, Decode, GecStudyError, Recipe, presets
from gec_study.cli.running import beside_other_revisions
from gec_study.errors import GecStudyWarning
from gec_study.home.definition import Definition
from gec_study.home.home import Home

# As the first release gave them, with no corpus installed.
RELEASED_KEYS = {
    ("cao", "practice"): "decode-4405b262a63910b9fd0c",
    ("cao_chinese", "practice"): "decode-140197261818fc49b662",
    ("koyama", "practice"): "decode-56eac2adc5ac85baf9c8",
    ("cao", "cpu"): "decode-1e2f1ed2dba364011b28",
    ("cao_chinese", "cpu"): "decode-39d4acd7633fa3f05608",
    ("koyama", "cpu"): "decode-38be0aa3936f391107b5",
    ("cao", "paper"): "decode-d143dbd53b50ab6ca948",
    ("cao_chinese", "paper"): "decode-ad4c453490585487b601",
    ("koyama", "paper"): "decode-2b4e353fb4b164701f79",
}


@pytest.mark.parametrize(("name", "size"), RELEASED_KEYS)
def test_a_preset_without_a_revision_keeps_its_values(name, size, monkeypatch, tmp_path):
    monkeypatch.setenv("GEC_STUDY_DATA", str(tmp_path))
    setup = getattr(presets, name)(size)
    model = setup.corrector(1)
    if name == "koyama":
        model = (model, setup.fine_tuned(setup.pre_trained(list(setup.back_translators), 1)))
    assert Decode(model, setup.tests[0]).key == RELEASED_KEYS[name, size]


def test_the_pretrained_preset_without_a_revision_keeps_its_values():
    recipe = Recipe(epochs=1, learning_rate=5e-4, warmup=10, schedule="linear", batch_tokens=512)
    setup = presets.pretrained("cpu")
    assert (setup.recipe, setup.dev_sample) == (recipe.but(dropout=0, label_smoothing=0), 100)
    with pytest.raises(GecStudyError, match="no revision 3"):
        presets.pretrained("cpu", revision=3)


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
    home.study_folder("idea").mkdir(parents=True)
    Definition(home.study_folder("idea")).save(first)
    assert beside_other_revisions(first, home).name == "idea"
    assert beside_other_revisions(second, home).name == "idea-revision-2"
