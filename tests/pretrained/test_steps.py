import json
import shutil
import sys

import pytest
import torch
import transformers
from safetensors.torch import load_file

from gec_study import Decode, GecStudyError, JointARNAR, Score, Train
from gec_study.decoding.rewriter import Rewriter
from gec_study.models import checkpoint
from gec_study.models.pretrained.architecture import Pretrained
from gec_study.models.pretrained.export import export
from gec_study.steps.store import Store
from gec_study.study.presets.back_translation import BackTranslator
from gec_study.training.batching import Batch
from gec_study.training.token_pairs import TokenPairs

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return Store(tmp_path_factory.mktemp("steps"))


@pytest.fixture(scope="module")
def few(minute):
    recipe = minute.recipe.but(epochs=1)
    train, dev = minute.train.sample(12), minute.dev.sample(2)
    return minute.but(train=train, dev=dev, recipe=recipe, pre_training=recipe)


def corrector(few, folder, **changes):
    model = Pretrained(folder, prompt="Fix: ")
    return Train(data=few.train, dev=few.dev, model=model, recipe=few.recipe).but(**changes)


@pytest.mark.parametrize("kind", ["t5", "bart"])
def test_it_is_fine_tuned_jointly_and_exported_for_transformers(kind, few, tiny, store, tmp_path):
    model = corrector(few, tiny[kind], objective=JointARNAR(0.2, 0.5))
    folder = store.build(model) / "checkpoint"
    before, after = (
        load_file(f / "model.safetensors") for f in (store.path(model.vocabulary), folder)
    )
    unchanged = [name for name in before if torch.equal(before[name], after[name])]
    assert unchanged == ["output_bias"] * (kind == "bart")
    assert max((before[name] - after[name]).abs().max() for name in before) < 0.05

    export(folder, tmp_path)
    theirs = transformers.AutoModelForSeq2SeqLM.from_pretrained(tmp_path).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    prompt = theirs.config.task_specific_params["correction"]["prefix"]
    assert prompt == {"t5": "Fix: ", "bart": "Fix:\n"}[kind]
    labels = tokenizer("He goes.", return_tensors="pt").input_ids
    expected = theirs(**tokenizer(prompt + "He go.", return_tensors="pt"), labels=labels).logits[0]
    for source in (folder, tmp_path):
        network, pieces = checkpoint.load(source, CPU)
        batch = Batch.of(pieces.encode(["He go ."]), pieces.encode(["He goes ."]), CPU)
        logits = network.target_logits(batch.source, batch.target)
        torch.testing.assert_close(logits[:, pieces.ours], expected[-len(logits) :])


def test_it_back_translates_for_a_corrector_with_other_pieces(few, tiny, store):
    maker = BackTranslator(Pretrained(tiny["t5"]), few.recipe, noise=1.0)
    model = few.but(back_translators={"T5": maker}, clean=few.clean.but(sentences=3))
    model = model.pre_trained(["T5"], 1)
    _, pieces = checkpoint.load(store.build(model) / "checkpoint", CPU)
    clean = (store.path(model.data.clean) / "clean.txt").read_text().splitlines()
    stored = TokenPairs([store.path(model.dependencies()[1])]).target
    assert [ids.tolist() for ids in stored.sentences(torch.arange(3).numpy())] == pieces.encode(
        clean
    )


def test_models_with_the_same_pieces_form_an_ensemble(few, tiny, store):
    members = corrector(few, tiny["t5"]), corrector(few, tiny["mt5"])
    output = Decode(members, few.dev, beam=2)
    store.build(Score(output))
    rewriter = Rewriter.load([store.path(member) / "checkpoint" for member in members], CPU)
    expected = rewriter.rewrite(few.dev.load().sources, 2)
    assert (store.path(output) / "hypotheses.txt").read_text().splitlines() == expected
    for other in (corrector(few, tiny["bart"]), few.corrector(1)):
        with pytest.raises(GecStudyError, match="must share a vocabulary"):
            Decode((members[0], other), few.dev)


def test_the_key_follows_the_revision_or_content_and_not_the_name(few, tiny, published, tmp_path):
    key = corrector(few, tiny["t5"]).key
    for name in ("moved", "changed"):
        shutil.copytree(tiny["t5"], tmp_path / name)
    with (tmp_path / "changed" / "model.safetensors").open("r+b") as file:
        file.seek(-1, 2)
        file.write(b"\0")
    assert corrector(few, tmp_path / "moved").key == key != corrector(few, tmp_path / "changed").key

    name = "google/flan-t5-small"
    commit = published(name, weights=False).rpartition("/")[2]
    latest = corrector(few, name)
    assert latest.vocabulary.settings()["revision"] == commit
    keys = [
        latest.but(model=latest.model.but(revision=commit)),
        corrector(few, "google-t5/t5-small"),
    ]
    assert [each.key == latest.key for each in keys] == [True, False]


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))


def remove(folder, pattern):
    for path in folder.glob(pattern):
        path.unlink()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "is no folder, and Hugging Face gives no such model"),
        (lambda f: transformers.ViTConfig().save_pretrained(f), "vit model, which gec-study can"),
        (lambda f: edit_config(f, model_type="marian"), "marian model, which gec-study cannot"),
        (lambda f: remove(f, "config.json"), "has no config.json"),
        (lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "loads no pickles"),
        (lambda f: (f / "model.safetensors").write_text("cut short"), "transformers cannot load"),
        (lambda f: edit_config(f, num_layers=2), "lacks 8 weights"),
        (lambda f: remove(f, "tokenizer*"), "tokeniser"),
    ],
)
def test_a_model_that_cannot_be_used_gives_one_message(few, tiny, tmp_path, damage, message):
    shutil.copytree(tiny["t5"], tmp_path / "model")
    damage(tmp_path / "model")
    with pytest.raises(GecStudyError, match=message):
        Store(tmp_path / "steps").build(corrector(few, tmp_path / "model"))


def test_without_transformers_the_install_command_is_given(few, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(GecStudyError, match=r"pip install '.\[pretrained\]'"):
        corrector(few, tmp_path).vocabulary.check()


def test_a_model_trained_from_nothing_is_not_exported(few, store, tmp_path):
    with pytest.raises(GecStudyError, match="Only a pretrained model"):
        export(store.build(few.corrector(1)) / "checkpoint", tmp_path)
