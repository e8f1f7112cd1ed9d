import multiprocessing
import time
from dataclasses import dataclass

import numpy as np
import pytest

from gec_study import (
    CNN,
    LSTM,
    BackTranslate,
    CrossEntropy,
    Dataset,
    Decode,
    GecStudyError,
    JointARNAR,
    NoiseFor,
    Pretrained,
    Recipe,
    Score,
    SeedCorpus,
    Train,
    Transformer,
    Vocabulary,
)
from gec_study.settings import added_later
from gec_study.steps.analyse import Confidence, PseudoEdits
from gec_study.steps.evaluate import Submission
from gec_study.steps.step import Step, upstream_first
from gec_study.steps.store import Store


@dataclass(frozen=True)
class Note(Step):
    text: str
    number: float = 1
    colour: str = added_later("black")
    label = "note"

    def build(self, work):
        with (work.folder.parent / "builds.log").open("a") as log:
            log.write(self.text)
        (work.folder / f"scrap-{time.time()}").touch()
        time.sleep(0.2)
        if (work.folder.parent / "broken").exists():
            raise RuntimeError
        return {"length": len(self.text)}


def corpus(folder, text="He go home .\n"):
    folder.mkdir(exist_ok=True)
    (folder / "source.txt").write_text(text)
    (folder / "target.txt").write_text("He goes home .\n")
    return Dataset(folder / "source.txt", folder / "target.txt")


def test_the_keys_that_users_have_stored_stay_the_same(tmp_path):
    data = corpus(tmp_path)
    model = Train(
        data=data,
        dev=data,
        vocabulary=Vocabulary(data, 100),
        model=Transformer(),
        recipe=Recipe(epochs=1, learning_rate=1e-3),
        objective=JointARNAR(0.2, 0.5),
    )
    reverse = model.but(reverse=True, objective=CrossEntropy())
    clean = SeedCorpus(data, 5)
    noise = NoiseFor(model=reverse, clean=clean, edits=3)
    pseudo = BackTranslate(model=reverse, clean=clean, noise=noise)
    others = [reverse.but(model=shape) for shape in (CNN(), LSTM())]
    output = Decode(model, data)
    ends = [Score(output, "plain"), Submission(output), Confidence(model, data)]
    keys = [step.key for step in upstream_first([*ends, PseudoEdits(pseudo, "plain"), *others])]
    assert keys == [
        "vocabulary-d1afef4520477f998a4e",
        "encode-cc261d1ca48b4bf46af7",
        "encode-f4dab47858f4ac43edd9",
        "train-fabcf7d306a12d4f6a91",
        "decode-d5db88b4550ea59c9edf",
        "score-a7b8de22f89f259ebabc",
        "submission-17f509d8b8c190d67f9e",
        "confidence-8e35f3453fdf676662fb",
        "seedcorpus-00ca7cd17b930137505d",
        "train-72939cb263d82ba2e9b5",
        "noisefor-7c3451b6f2aa25fd913c",
        "shard-20e04a66584291c8a0a5",
        "backtranslate-6ce3add71d49a8d645ff",
        "pseudoedits-31a62beb7f4fcac9be8e",
        "train-eb2b5a617434e54438e8",
        "train-cc74fed8e6d9cbc8de19",
    ]


def test_the_keys_of_pretrained_models_stay_the_same(tmp_path):
    data, folder = corpus(tmp_path), tmp_path / "t5"
    folder.mkdir()
    (folder / "config.json").write_text('{"model_type": "t5"}')
    recipe = Recipe(epochs=1, learning_rate=1e-3)
    tuned = Train(data=data, dev=data, model=Pretrained(folder, prompt="Fix:"), recipe=recipe)
    reverse = tuned.but(model=LSTM(), vocabulary=Vocabulary(data, 100), reverse=True)
    pseudo = BackTranslate(model=reverse, clean=SeedCorpus(data, 5), noise=8)
    model = tuned.but(data=pseudo)
    assert [step.key for step in (*model.dependencies(), model)] == [
        "pretrainedfiles-2e766147d2497be21be5",
        "recode-d5402df440308578053d",
        "encode-a1698a43bc028d81732c",
        "train-babcb48856ac73ae3677",
    ]


def test_a_key_depends_on_content_and_value_but_not_on_path_or_number_type(tmp_path):
    def key(folder, *text):
        return Vocabulary(corpus(tmp_path / folder, *text), 100).key

    assert key("here") == key("there") != key("other", "He went home .\n")
    assert len({Note("a", n).key for n in (1, 1.0, np.int64(1), np.float32(1))}) == 1
    assert Note("a", 0.2).key == Note("a", np.float32(0.2)).key != Note("a", 0.21).key


def test_a_field_added_later_enters_the_key_only_when_it_is_used():
    assert "colour" not in Note("a").settings()
    assert Note("a", colour="red").key != Note("a").key


def test_a_failure_is_not_kept_and_its_scraps_are_cleared(tmp_path):
    store, step = Store(tmp_path), Note("a")
    (tmp_path / "broken").touch()
    with pytest.raises(RuntimeError):
        store.build(step)
    assert not store.has(step)
    (tmp_path / "broken").unlink()
    assert len(list(store.build(step).glob("scrap-*"))) == 1
    assert store.manifest(step)["facts"] == {"length": 1}
    assert store.manifest(step)["libraries"]["torch"]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_processes_that_want_one_step_build_it_once(tmp_path):
    fork = multiprocessing.get_context("fork")
    builders = [fork.Process(target=Store(tmp_path).build, args=[Note("a")]) for _ in range(4)]
    for builder in builders:
        builder.start()
    for builder in builders:
        builder.join()
    assert [builder.exitcode for builder in builders] == [0] * 4
    assert (tmp_path / "builds.log").read_text() == "a"


def test_data_that_changed_after_planning_is_not_stored_under_the_old_key(tmp_path):
    step = Vocabulary(corpus(tmp_path), 100)
    assert step.key
    corpus(tmp_path, "They goes home .\n")
    with pytest.raises(GecStudyError, match="not what the study was planned with"):
        Store(tmp_path / "steps").build(step)
