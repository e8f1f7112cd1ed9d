"""Our attention, cache and prompts, against transformers running the same model alone."""

import pytest
import torch
import transformers

from gec_study import Dataset, Examples, GecStudyError, Pretrained
from gec_study.decoding.beam_search import beam_search
from gec_study.models.interface import length_cap
from gec_study.models.pretrained.adapter_checkpoint import published_base
from gec_study.models.pretrained.decoder_only.tokenizer import SPECIAL_TOKENS
from gec_study.models.pretrained.hub import DECODER_ONLY
from gec_study.models.sentences import Sentences
from gec_study.models.subwords import END, START
from gec_study.training.batching import Batch
from gec_study.training.losses import cross_entropy

CPU = torch.device("cpu")
SOURCES = ["He go .", "They was here yesterday , was n't they ?", "She eat a apple ."]
TARGETS = ["He goes .", "They were here .", "She eats an apple every day ."]
WINDOW = {"sliding_window": 6}
SPECIAL = {
    "gemma2": WINDOW | {"attn_logit_softcapping": 0.5, "final_logit_softcapping": 2.0},
    "gemma3_text": WINDOW | {"layer_types": ["sliding_attention", "full_attention"]},
    "granite": {"attention_multiplier": 0.7, "logits_scaling": 2.0},
    "mistral": WINDOW,
    "phi3": WINDOW,
    "qwen2": WINDOW | {"use_sliding_window": True, "max_window_layers": 1},
    "qwen3": WINDOW | {"use_sliding_window": True, "max_window_layers": 1},
    "gpt2": {"scale_attn_by_inverse_layer_idx": True},
    "gpt_neox": {"num_attention_heads": 2},
    "smollm3": {"no_rope_layer_interval": 2},
}


def opened(folder, **settings):
    network, pieces = published_base(folder, Pretrained(folder, **settings), "word")
    return network.eval(), pieces


def theirs_alone(folder):
    return transformers.AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager")


def own_ids(ids):
    return [index - SPECIAL_TOKENS for index in ids if index != END]


@pytest.mark.parametrize("kind", DECODER_ONLY)
@torch.no_grad()
def test_each_family_gives_transformers_logits_at_once_and_by_steps(kind, tiny_decoder):
    folder = tiny_decoder(kind, **SPECIAL.get(kind, {}))
    (network, pieces), theirs = (
        opened(folder, prompt="Fix: {sentence} Thanks"),
        theirs_alone(folder),
    )
    sources, targets = pieces.encode(SOURCES), pieces.encode(TARGETS)
    expected = []
    for source, target in zip(sources, targets, strict=True):
        whole = torch.tensor([network.prompt.around(source) + own_ids(target)])
        expected.append(theirs(whole).logits[0, -len(target) :])

    def as_theirs(logits):
        """Our end mark has the logit of their piece 0."""
        return torch.cat(
            [logits[:, END, None], logits[:, SPECIAL_TOKENS + 1 : SPECIAL_TOKENS + 400]], dim=1
        )

    batch = Batch.of(sources, targets, CPU)
    found = network.target_logits(batch.source, batch.target)
    torch.testing.assert_close(as_theirs(found), torch.cat(expected), atol=2e-4, rtol=1e-4)

    decoding, rows = network.begin(batch.source, 1, 4), [0, 1, 2]
    for step in range(3):
        tokens = torch.tensor([[[START, *targets[row]][step]] for row in rows])
        wanted = torch.stack([expected[row][step] for row in rows])
        found = as_theirs(decoding.step(tokens)[:, 0])
        torch.testing.assert_close(found, wanted, atol=2e-4, rtol=1e-4)
        if step == 1:
            decoding.keep(torch.tensor(rows := [0, 2]))


@torch.no_grad()
def test_beams_follow_their_parents(tiny_decoder):
    network, pieces = opened(tiny_decoder())
    sources = pieces.encode(SOURCES[:2])
    decoding = network.begin(Sentences.of(sources, CPU), 2, 4)
    decoding.step(torch.full((2, 2), START))
    decoding.step(torch.tensor([[20, 21], [22, 23]]))
    decoding.follow(torch.tensor([[1, 1], [1, 0]]))
    decoding.keep(torch.tensor([1]))
    found = decoding.step(torch.tensor([[30, 31]]))[0]
    batch = Batch.of([sources[1]] * 2, [[23, 30, END], [22, 31, END]], CPU)
    expected = network.target_logits(batch.source, batch.target)[[2, 5]]
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_the_loss_and_its_gradient_are_the_targets_alone(tiny_decoder):
    folder = tiny_decoder()
    (network, pieces), theirs = opened(folder, prompt="Fix this."), theirs_alone(folder)
    sources, targets = pieces.encode(SOURCES), pieces.encode(TARGETS)
    loss, expected = cross_entropy(network, Batch.of(sources, targets, CPU), 0.0), 0
    for source, target in zip(sources, targets, strict=True):
        prompt, answer = network.prompt.around(source), [*own_ids(target), 0]
        labels = torch.tensor([[-100] * len(prompt) + answer])
        expected += theirs(torch.tensor([prompt + answer]), labels=labels).loss * len(answer)
    (loss + expected).backward()
    torch.testing.assert_close(loss, expected, atol=0, rtol=1e-3)
    for ours, other in zip(network.parameters(), theirs.parameters(), strict=True):
        assert (ours.grad - other.grad).norm() < 0.01 * other.grad.norm()


def test_it_trains_and_searches_in_bfloat16(tiny_decoder):
    network, pieces = opened(tiny_decoder(dtype=torch.bfloat16))
    batch = Batch.of(pieces.encode(SOURCES), pieces.encode(TARGETS), CPU)
    with torch.autocast("cpu", torch.bfloat16):
        loss = cross_entropy(network, batch, 0.1)
        assert all(beam_search(network, batch.source, 2))
    loss.backward()
    assert float(loss.detach()) == pytest.approx(
        float(cross_entropy(network.float(), batch, 0.1).detach()), rel=0.02
    )


def test_a_chat_holds_the_examples_and_user_text_stays_text(tiny_decoder):
    prompt = "{0} {x} %s {{ 7 * 7 }} <|end|> {sentence}!"
    examples = [("It do n't {sentence} .", "It does n't .")]
    network, pieces = opened(tiny_decoder(), prompt=prompt, system_prompt="Hi", examples=examples)
    ids = network.prompt.around(pieces.encode(["Say <|user|> {sentence}"])[0])
    asked = "<|user|>\n{0} {x} %s {{ 7 * 7 }} <|end|> "
    assert pieces.tokenizer.decode(ids) == (
        f"<|system|>\nHi<|end|>\n{asked}It don't {{sentence}}.!<|end|>\n"
        f"<|assistant|>\nIt doesn't.<|end|>\n{asked}Say <|user|> {{sentence}}!<|end|>\n"
        "<|assistant|>\n"
    )
    assert [index for index in ids if index < 4] == [1, 0, 2, 0, 3, 0, 2, 0, 3]


@pytest.mark.parametrize(
    ("prompt", "text"),
    [
        ("", "Input: A\nOutput: B\n\nInput: C\nOutput:"),
        ("Fix.", "Fix.\nInput: A\nOutput: B\n\nFix.\nInput: C\nOutput:"),
        ("Bad: {sentence}\nGood: ", "Bad: A\nGood: B\n\nBad: C\nGood:"),
        ("Fix {sentence}", "Fix A\nOutput: B\n\nFix C\nOutput:"),
    ],
)
def test_a_model_without_a_chat_template_gets_plain_text(tiny_decoder, prompt, text):
    network, pieces = opened(tiny_decoder(template=None), prompt=prompt, examples=[("A", "B")])
    assert pieces.tokenizer.decode(network.prompt.around(pieces.encode(["C"])[0])) == text


def test_a_template_sees_the_same_date_every_day(tiny_decoder):
    template = "{{ strftime_now('%d %b %Y') }} {{ messages[0].content }}"
    assert opened(tiny_decoder(template=template))[0].prompt.before == "01 Jan 2025 "


def test_an_answer_stops_at_a_length_tied_to_its_source(tiny_decoder):
    network, pieces = opened(tiny_decoder())
    network.model.lm_head.weight.data[0] = 0
    sources = pieces.encode(SOURCES)
    found = beam_search(network, Sentences.of(sources, CPU), 1)
    assert [len(ids) + 1 for ids in found] == [length_cap(len(ids)) for ids in sources]


def test_examples_follow_their_seed_and_a_larger_count_adds_to_them():
    examples = Examples(Dataset("practice-train"), 6, seed=3, max_tokens=8, keep_unchanged=False)
    drawn = examples.draw()
    assert drawn[:2] == examples.but(count=2).draw() != examples.but(count=2, seed=4).draw()
    assert all(a != b and len(a.split()) <= 8 for a, b in drawn) and len(dict(drawn)) == 6
    assert Pretrained("a/b", examples=examples.but(count=0)) == Pretrained("a/b")
    with pytest.raises(GecStudyError, match="too few for 1,000,000 examples"):
        examples.but(count=10**6).draw()
    with pytest.raises(GecStudyError, match="no test set"):
        Examples(Dataset("practice-test"), 2)
    with pytest.raises(GecStudyError, match="pairs"):
        Pretrained("a/b", examples=["ab"])
