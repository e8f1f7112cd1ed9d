import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cloudpickle
import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file

from gec_study import Decode, Examples, GecStudyError, JointARNAR, LoRA, Pretrained, Train, correct
from gec_study.cli.main import main
from gec_study.models import checkpoint
from gec_study.models.interface import length_cap
from gec_study.models.pretrained import hub
from gec_study.models.pretrained.loading import load_model
from gec_study.steps.store import Store
from gec_study.training.batching import Batch

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return Store(tmp_path_factory.mktemp("steps"))


@pytest.fixture(scope="module")
def adapted(minute):
    def make(folder, lora=LoRA(2, alpha=4), **settings):  # noqa: B008
        model = Pretrained(folder, prompt="Fix:", **settings)
        data, dev = minute.train.sample(16), minute.dev.sample(3)
        return Train(data=data, dev=dev, model=model, recipe=minute.recipe, lora=lora)

    return make


@pytest.fixture
def export(monkeypatch):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gec-study", "export", *map(str, arguments)])
        with pytest.raises(SystemExit, match="0"):
            main()
        return arguments[1]

    return run


def weights_of(folder):
    return load_file(folder / "checkpoint" / "model.safetensors")


def plain_answer(model, tokenizer, folder, text, longest):
    """What the manual tells a user of transformers or peft to do."""
    prompt = json.loads((folder / "prompt.json").read_text())
    whole, marks = prompt["before"] + text + prompt["after"], prompt["add_special_tokens"]
    inputs = tokenizer(whole, add_special_tokens=marks, return_tensors="pt")
    output = model.generate(**inputs, do_sample=False, min_new_tokens=1, max_new_tokens=longest)
    return tokenizer.decode(output[0, inputs.input_ids.shape[1] :], skip_special_tokens=True)


@pytest.mark.parametrize(
    ("kind", "lora"), [("llama", LoRA(2)), ("gpt2", LoRA(3, layers="attention")), ("llama", None)]
)
def test_an_export_gives_the_same_sentences_without_gec_study(
    kind, lora, adapted, tiny_decoder, minute, store, export, tmp_path
):
    base = tiny_decoder(kind)
    model = adapted(base, lora, examples=Examples(minute.train, 1))
    output = Decode(model, model.dev, beam=1)
    ours = (store.build(output) / "hypotheses.txt").read_text().splitlines()
    folder = export(store.path(model), tmp_path / "export")

    theirs = transformers.AutoModelForCausalLM.from_pretrained(base if lora else folder)
    theirs = (peft.PeftModel.from_pretrained(theirs, folder) if lora else theirs).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    _, pieces = checkpoint.load(store.path(model) / "checkpoint", CPU)
    sources, expected = model.dev.load().sources, []
    for source, ids in zip(sources, pieces.encode(sources), strict=True):
        longest = length_cap(len(ids)) - 1
        answer = plain_answer(theirs, tokenizer, folder, pieces.natural(source), longest)
        expected.append(pieces.tokenized(source, " ".join(answer.split())))
    assert ours == expected != sources
    assert correct(folder, sources[0], beam=1, tokenized=True).text == ours[0]


@pytest.mark.parametrize(
    ("kind", "layers"),
    [
        ("mt5", "all"),
        pytest.param("t5", "attention", marks=pytest.mark.slow),
        pytest.param("bart", "all", marks=pytest.mark.slow),
    ],
)
def test_an_adapter_of_t5_or_bart_gives_the_same_logits_under_peft(
    kind, layers, adapted, tiny, store, export, tmp_path
):
    model = adapted(tiny[kind], LoRA(2, layers=layers)).but(objective=JointARNAR(0.2, 0.5))
    folder = export(store.build(model), tmp_path / "export")
    theirs = peft.AutoPeftModelForSeq2SeqLM.from_pretrained(folder).eval()
    assert peft.get_peft_model_state_dict(theirs).keys() == (
        load_file(folder / "adapter_model.safetensors").keys()
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny[kind])
    before = json.loads((folder / "prompt.json").read_text())["before"]
    inputs = tokenizer(before + "He go.", text_target="He goes.", return_tensors="pt")
    network, pieces = checkpoint.load(folder / "checkpoint", CPU)
    batch = Batch.of(pieces.encode(["He go ."]), pieces.encode(["He goes ."]), CPU)
    logits = network.target_logits(batch.source, batch.target)[:, pieces.ours]
    expected = theirs(**inputs).logits[0, -len(logits) :]
    torch.testing.assert_close(logits, expected, atol=1e-4, rtol=1e-4)
    with theirs.disable_adapter():
        assert (theirs(**inputs).logits[0, -len(logits) :] - expected).abs().max() > 0.05


class Stop(Exception):
    pass


def test_only_the_adapter_is_stored_and_a_stopped_run_resumes_to_the_same_weights(
    adapted, tiny_decoder, store, tmp_path
):
    def stop(epoch, loss):
        raise Stop

    model, other = adapted(tiny_decoder("gpt2"), LoRA(2, dropout=0.2)), Store(tmp_path)
    with pytest.raises(Stop):
        other.build(model, after_epoch=stop)
    resume = load_file(other.partial_path(model) / "resume.safetensors")
    assert all("lora_" in name for name in resume if name.startswith("network/"))
    resumed, whole = weights_of(other.build(model)), weights_of(store.build(model))
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)
    assert len(whole) == 2 * 4 * 2 and all("lora_" in n and t.any() for n, t in whole.items())
    files = sorted(path.name for path in (store.path(model) / "checkpoint").iterdir())
    assert files == ["config.json", "model.safetensors"]


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights(adapted, tiny_decoder, store, tmp_path):
    program = """
import os, pickle, signal, sys
from gec_study.steps.store import Store
from gec_study.training.loop import Trainer
update = Trainer.update
def until_killed(self, group):
    if self.state.progress.update == 7:
        os.kill(os.getpid(), signal.SIGKILL)
    update(self, group)
Trainer.update = until_killed
Store(sys.argv[1]).build(pickle.load(sys.stdin.buffer), save_every=0)
"""
    model = adapted(tiny_decoder(), LoRA(2, dropout=0.2))
    model = model.but(recipe=model.recipe.but(batch_tokens=30))
    done = subprocess.run([sys.executable, "-c", program, tmp_path], input=cloudpickle.dumps(model))
    other = Store(tmp_path)
    assert done.returncode == -signal.SIGKILL
    assert (other.partial_path(model) / "resume.safetensors").exists()
    resumed, whole = weights_of(other.build(model)), weights_of(store.build(model))
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)


def test_fine_tuning_goes_on_from_the_adapter(adapted, tiny_decoder, store):
    first = adapted(tiny_decoder())
    second = first.fine_tune(first.data, first.recipe.but(learning_rate=1e-7))
    found = weights_of(store.build(second))
    torch.testing.assert_close(found, weights_of(store.path(first)), atol=1e-5, rtol=0)
    with pytest.raises(GecStudyError, match="its init's LoRA"):
        second.but(lora=LoRA(4))


@pytest.mark.slow
def test_an_adapter_outside_the_store_finds_its_base_and_refuses_another(
    adapted, tiny_decoder, store, export, tmp_path
):
    base = tiny_decoder()
    trained = store.build(adapted(base))
    logged = export(trained, tmp_path / "logged", "--mlflow")
    found = correct(logged, "She go home .", tokenized=True)
    assert found == correct(trained, "She go home .", tokenized=True) and found.edits
    assert "peft==" in (logged / "requirements.txt").read_text()

    shutil.copy(tiny_decoder(initializer_range=0.1) / "model.safetensors", base)
    hub.identity.cache_clear()
    with pytest.raises(GecStudyError, match="is missing or has changed"):
        correct(logged, "She go home.")


def test_lora_needs_a_pretrained_model_and_peft(minute, adapted, tiny_decoder, monkeypatch):
    with pytest.raises(GecStudyError, match="a Pretrained model for LoRA"):
        minute.corrector(1).but(lora=LoRA())
    monkeypatch.setitem(sys.modules, "peft", None)
    model = adapted(tiny_decoder())
    with pytest.raises(GecStudyError, match=r"LoRA needs peft.*'.\[pretrained\]'"):
        model.check()
    model.but(lora=None).check()


@pytest.mark.parametrize("kind", ["t5", "llama"])
def test_an_adapter_that_peft_wrote_loads_over_its_base(tiny, tiny_decoder, tmp_path, kind):
    base = tiny["t5"] if kind == "t5" else tiny_decoder("llama")
    config = peft.LoraConfig(r=2, target_modules="all-linear", init_lora_weights=False)
    adapted = peft.get_peft_model(load_model(Path(base)), config)
    adapted.save_pretrained(tmp_path / "adapter")
    adapted.merge_and_unload().save_pretrained(tmp_path / "merged")
    transformers.AutoTokenizer.from_pretrained(base).save_pretrained(tmp_path / "merged")
    texts = {
        folder: correct(folder, "He go home .", tokenized=True, beam=1).text
        for folder in (tmp_path / "adapter", tmp_path / "merged", base)
    }
    assert texts[tmp_path / "adapter"] == texts[tmp_path / "merged"] != texts[base]
    model = Pretrained(tmp_path / "adapter")
    assert hub.identity(model.name, None) != hub.identity(str(base), None)

    shutil.copytree(tmp_path / "adapter", tmp_path / "bare")
    (tmp_path / "bare/adapter_model.safetensors").unlink()
    with pytest.raises(GecStudyError, match=r"peft adapter for .* no adapter_model"):
        correct(tmp_path / "bare", "He go home.")
