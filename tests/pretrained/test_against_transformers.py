"""Our networks beside transformers' own. The example sentences are model-written."""

from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from gec_study.decoding.beam_search import beam_search
from gec_study.decoding.drafts import draft_search
from gec_study.models.interface import length_cap
from gec_study.models.pretrained.architecture import Pretrained
from gec_study.models.pretrained.conversion import convert
from gec_study.models.sentences import Layout, Sentences
from gec_study.models.subwords import END, MASK, PAD, START
from gec_study.training.batching import Batch

CPU = torch.device("cpu")
SOURCES = ["She go to school every days.", "Yesterday I have seen a old friend who live in Rome."]
TARGETS = ["She goes to school every day, and she likes it there. " * 3, "I saw a friend."]


def ours_from(source, folder, prompt=""):
    pieces, weights = convert(Path(source), folder, "word")
    network = Pretrained(source, prompt=prompt).build_for(pieces, dropout=0.1).eval()
    network.load_state_dict(weights)
    return network, pieces


@pytest.mark.parametrize(
    "name", ["google-t5/t5-small", "google/flan-t5-small", "facebook/bart-base", "mt5", "bart"]
)
@torch.no_grad()
def test_logits_and_greedy_output_equal_transformers(name, published, tiny, tmp_path):
    source = tiny.get(name) or published(name)
    # Given no task that it knows, T5 writes its mask, which our search never does.
    prompt = "" if "bart" in name else "translate English to German: "
    network, pieces = ours_from(source, tmp_path, prompt)
    theirs = transformers.AutoModelForSeq2SeqLM.from_pretrained(source).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    # BART's first label is its start mark, which we give the decoder and do not predict.
    skipped = int("bart" in name)

    batch = Batch.of(pieces.encode(SOURCES), pieces.encode(TARGETS), CPU)
    logits = network.target_logits(batch.source, batch.target)[:, pieces.ours]
    inputs = [tokenizer(prompt + text, return_tensors="pt") for text in SOURCES]
    labels = [tokenizer(text.strip(), return_tensors="pt").input_ids for text in TARGETS]
    expected = [
        theirs(**i, labels=t).logits[0, skipped:] for i, t in zip(inputs, labels, strict=True)
    ]
    torch.testing.assert_close(logits, torch.cat(expected), atol=2e-3, rtol=1e-4)

    config = theirs.config
    theirs.generation_config = transformers.GenerationConfig(
        decoder_start_token_id=config.decoder_start_token_id,
        eos_token_id=config.eos_token_id,
        forced_bos_token_id=config.bos_token_id if skipped else None,
        min_new_tokens=1 + skipped,
    )
    found = beam_search(network, batch.source, 1)
    for ids, given, output in zip(pieces.encode(SOURCES), inputs, found, strict=True):
        never = [[pieces.theirs[mark]] for mark in (PAD, START, MASK)] * (name in tiny)
        most = length_cap(len(ids)) - 1 + skipped
        written = theirs.generate(**given, max_new_tokens=most, bad_words_ids=never or None)
        written = [pieces.ours[index] for index in written[0, 1 + skipped :].tolist()]
        assert output == [piece for piece in written if piece != END]
        assert draft_search(network, [ids], CPU) == [output]


@pytest.mark.parametrize("kind", ["t5", "bart"])
@torch.no_grad()
def test_beams_read_their_own_ancestors_at_the_right_distances(kind, tiny, tmp_path):
    network, _ = ours_from(tiny[kind], tmp_path)
    sources = [[50, 60, 70, END], [80, END]]
    decoding = network.begin(Sentences.of(sources, CPU), 2, steps=4)
    memory = network.encode(Sentences.of([s for s in sources for _ in range(2)], CPU))
    written = torch.full((2, 2, 1), START)
    for step in range(4):
        features = network.decode(memory, Sentences.of(written.flatten(0, 1).numpy(), CPU))
        full = network.logits(features[step :: step + 1])
        torch.testing.assert_close(decoding.step(written[:, :, -1]).flatten(0, 1), full)
        decoding.follow(torch.tensor([[1, 0], [1, 0]]))
        written = torch.cat([written.flip(1), torch.randint(5, 99, (2, 2, 1))], dim=2)


@pytest.mark.parametrize("kind", ["t5", "bart"])
@torch.no_grad()
def test_the_nar_pass_sees_later_tokens_in_order_and_tells_left_from_right(kind, tiny, tmp_path):
    # This T5 has one decoder layer, so order can come from the position biases alone.
    network, _ = ours_from(tiny[kind], tmp_path)
    memory = network.encode(Sentences.of([[50, END]], CPU))

    def at_the_mask(*tokens):
        inputs, one = Sentences.of([tokens], CPU), Layout(np.array([1]), CPU)
        return network.fill(memory, inputs, torch.tensor([tokens.index(MASK)]), one)

    def differ(a, b):
        return (a - b).abs().max() > 1e-3

    first = at_the_mask(60, MASK, 70, 80, END)
    assert differ(first, at_the_mask(60, MASK, 70, 90, END))
    assert differ(first, at_the_mask(60, MASK, 80, 70, END))
    assert differ(first, at_the_mask(70, MASK, 60, 80, END))
    if kind == "t5":  # with T5's own single bucket for all that is later, the order is lost
        network.later_bias[:] = network.earlier_bias[0]
        assert not differ(at_the_mask(60, MASK, 70, 80, END), at_the_mask(60, MASK, 80, 70, END))
