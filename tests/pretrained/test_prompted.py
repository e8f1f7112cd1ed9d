"""Models that are only prompted."""

import json
import pickle
import shutil

import pytest
import torch
import transformers

from gec_study import Dataset, Decode, GecStudyError, Pretrained, correct, presets
from gec_study.correcting.model import Model
from gec_study.models.checkpoint import load
from gec_study.models.pretrained import hub
from gec_study.models.pretrained.export import export
from gec_study.steps import pretrained
from gec_study.steps.store import Store
from gec_study.user_code.loading import load_saved
from gec_study.user_code.saving import saved

SOURCES = ["She go to school every day .", "I do n't has a well - known car ."]


@pytest.fixture
def data(tmp_path):
    (tmp_path / "source.txt").write_text("\n".join(SOURCES))
    return Dataset(tmp_path / "source.txt", tmp_path / "source.txt")


def decoded(store, output):
    return (store.build(output) / "hypotheses.txt").read_text().splitlines()


def test_answers_without_a_correction_are_counted_and_logged(tiny_decoder, data, tmp_path):
    store, output = Store(tmp_path / "steps"), Decode(Pretrained(tiny_decoder()), data, beam=2)
    assert decoded(store, output) == SOURCES
    facts = store.manifest(output)["facts"]
    assert (facts["answers_unrelated"], facts["answers_with_chatter"]) == (2, 0)
    assert "2 answers hold no correction" in facts["notes"][0]
    logged = (store.path(output) / "artifacts" / "cleaned_answers.jsonl").read_text().splitlines()
    assert [json.loads(line)["why"] for line in logged] == [["unrelated"]] * 2
    with pytest.raises(GecStudyError, match="no weights of its own"):
        export(store.path(output.system.checkpoint) / "checkpoint", tmp_path / "export")


def test_a_sentence_too_long_for_the_model_is_left_and_told(tiny_decoder, data, tmp_path):
    model = Pretrained(tiny_decoder("gpt2", max_position_embeddings=95))
    store, output = Store(tmp_path / "steps"), Decode(model, data)
    assert decoded(store, output) == SOURCES
    facts = store.manifest(output)["facts"]
    assert facts["answers_unrelated"] == 1 and "1 sentences are left" in facts["notes"][-1]


def test_a_prompted_model_takes_a_threshold_and_is_saved_for_correct(tiny_decoder, data, tmp_path):
    store = Store(tmp_path / "steps")
    output = Decode(Pretrained(tiny_decoder()), data, 2, threshold=0.5, passes=2, n_best=2)
    assert decoded(store, output) == SOURCES
    saved(output).write(tmp_path / "system")
    model = Model(load_saved(tmp_path / "system").system, output.search(store.path), store=store)
    loaded = model.corrector(model.load("cpu")).rewrite
    assert loaded(SOURCES) == SOURCES
    short, long = loaded.log_probs(SOURCES[:1] * 2, ["She", SOURCES[0]])
    assert long < short < 0


def test_a_worker_needs_only_the_store(tiny_decoder, data, tmp_path):
    folder, store = tiny_decoder(), Store(tmp_path / "steps")
    output = Decode(Pretrained(folder, prompt="Fix:"), data, beam=1)
    store.build(output.system.checkpoint.files)
    sent = output.key, pickle.dumps(output)
    shutil.rmtree(folder)
    for cached in (hub.locate, hub.identity, pretrained._identity):
        cached.cache_clear()
    assert store.build(pickle.loads(sent[1])).name == sent[0]


def test_the_key_follows_the_prompt_the_examples_and_the_chat_template(tiny_decoder, data):
    model = Pretrained(tiny_decoder())
    others = [
        model.but(prompt="Fix:"),
        model.but(system_prompt="Fix:"),
        model.but(examples=[("a", "b")]),
        Pretrained(tiny_decoder(template="{{ messages[0].content }}")),
    ]
    assert len({Decode(each, data).key for each in [model, *others]}) == 5
    assert Decode(Pretrained(tiny_decoder()), data).key == Decode(model, data).key


@pytest.mark.slow
def test_smollm2_corrects_as_under_transformers_and_through_its_checkpoint(
    published, data, tmp_path
):
    model = presets.language_model("practice").model.but(examples=[("He go .", "He goes .")])
    source, store = published(model.name), Store(tmp_path / "steps")
    output = Decode(model, data, beam=1)
    assert decoded(store, output)[0] == "She goes to school every day ."
    turns = [f"{model.prompt}\nHe go.", "He goes.", f"{model.prompt}\nShe go to school every day."]
    chat = [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(turns)]
    generate = transformers.pipeline("text-generation", source, dtype="float32")
    expected = generate(chat, do_sample=False, max_new_tokens=20)[0]["generated_text"][-1]
    moved = shutil.copytree(store.path(output.system.checkpoint), tmp_path / "moved")
    assert correct(moved, "She go to school every day.", beam=1).text == expected["content"]


@pytest.mark.slow
def test_flan_t5_corrects_without_training(published, data, tmp_path):
    published("google/flan-t5-small")
    model = Pretrained("google/flan-t5-small", prompt="Fix grammar:")
    found = decoded(Store(tmp_path / "steps"), Decode(model, data, beam=1))
    assert found[0] == "She goes to school every day ."


OPENS_REASONING = "{% for m in messages %}{{ m.content }}<|end|>{% endfor %}<|assistant|><think>\n"


def test_reasoning_that_a_template_opens_is_closed_before_the_answer(tiny_decoder, data, tmp_path):
    store, output = (
        Store(tmp_path),
        Decode(Pretrained(tiny_decoder(template=OPENS_REASONING)), data),
    )
    checkpoint = output.system.checkpoint
    network, _ = load(store.build(checkpoint) / "checkpoint", torch.device("cpu"))
    assert network.prompt.after.endswith("<think>\n\n</think>\n\n")
    assert checkpoint.settings()["reasoning"] == "closed"
    assert "reasoning" not in Decode(Pretrained(tiny_decoder()), data).system.checkpoint.settings()


@pytest.mark.parametrize("template", ["present", "known to be absent", "not downloaded"])
def test_offline_a_half_downloaded_model_is_refused(tiny_decoder, tmp_path, monkeypatch, template):
    name, commit = f"lab/{template.replace(' ', '-')}", "a" * 40
    cached = tmp_path / f"models--{name.replace('/', '--')}"
    snapshot = shutil.copytree(tiny_decoder(), cached / "snapshots" / commit)
    if template != "present":
        (snapshot / "chat_template.jinja").unlink()
    absent = ["special_tokens_map.json", "added_tokens.json"]
    (cached / ".no_exist" / commit).mkdir(parents=True)
    for file in absent + ["chat_template.jinja"] * (template == "known to be absent"):
        (cached / ".no_exist" / commit / file).touch()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    if template == "not downloaded":
        with pytest.raises(hub.NotHere, match=r"has no chat_template\.jinja"):
            hub.download(name, commit)
    else:
        assert hub.download(name, commit) == snapshot
