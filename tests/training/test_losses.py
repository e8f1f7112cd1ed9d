"""The joint objective against a slow version, worked sentence by sentence from the paper."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gec_study import CrossEntropy, JointARNAR, Transformer
from gec_study.models.sentences import Layout, Sentences
from gec_study.models.subwords import END, MASK, START
from gec_study.training.batching import Batch
from gec_study.training.losses import mask_counts, smoothed_loss

SOURCES = [[5, 6, 7, END], [8, END], [9, 10, 11, 5, 6, END], [7, END]]
TARGETS = [[5, 6, 7, 8, 9, 10, 11, END], [8, END], [9, 10, 5, 6, END], [END]]
CPU = torch.device("cpu")
BATCH = Batch.of(SOURCES, TARGETS, CPU)


def one(tokens):
    return Sentences.of([tokens], CPU)


def fill_everywhere(network, memory, tokens):
    everywhere = Layout(np.array([len(tokens)]), CPU)
    return network.fill(memory, one(tokens), torch.arange(len(tokens)), everywhere)


@pytest.fixture
def network():
    torch.manual_seed(0)
    return Transformer(layers=2, width=16, feed_forward=16, heads=2).build(12, dropout=0.0)


def slow_terms(network, ratio, smoothing):
    terms, masks = {"ar": 0, "nar": 0, "kl": 0}, []

    def loss(p, gold):
        wanted = [smoothing / len(p) + (1 - smoothing) * (t == gold) for t in range(len(p))]
        return -sum(share * p[t].log() for t, share in enumerate(wanted))

    for source, target in zip(SOURCES, TARGETS, strict=True):
        memory = network.encode(one(source))
        ar = network.logits(network.decode(memory, one([START, *target[:-1]])))
        ar = ar.softmax(-1)
        words = range(len(target) - 1)
        masked = sorted(words, key=lambda i: ar[i].max())[: max(1, round(ratio * len(words)))]
        inputs = [MASK if i in masked else t for i, t in enumerate(target)]
        nar = network.logits(fill_everywhere(network, memory, inputs)).softmax(-1)
        terms["ar"] += sum(loss(ar[i], gold) for i, gold in enumerate(target))
        for i in masked:
            p, q = ar[i], nar[i]
            terms["nar"] += loss(q, target[i])
            terms["kl"] += (p * (p / q).log()).sum() + (q * (q / p).log()).sum()
        masks.append(sorted(masked))
    return terms, masks


@pytest.mark.parametrize("name", ["ar", "nar", "kl"])
@pytest.mark.parametrize("ratio", [0.1, 0.4, 0.95])
def test_each_term_and_its_gradient_equal_the_slow_version(network, name, ratio):
    fast = JointARNAR(ratio, 0.5).terms(network, BATCH, 0.1)[name]
    slow = slow_terms(network, ratio, 0.1)[0][name]
    torch.testing.assert_close(fast, slow)
    gradients = [torch.autograd.grad(term, list(network.parameters())) for term in (fast, slow)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_plain_cross_entropy_is_the_ar_term(network):
    terms, slow = CrossEntropy().terms(network, BATCH, 0.1), slow_terms(network, 0.2, 0.1)[0]["ar"]
    torch.testing.assert_close(terms, {"ar": slow})
    parameters = list(network.parameters())
    gradients = [torch.autograd.grad(0.3 * term, parameters) for term in (terms["ar"], slow)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_label_smoothing_on_numbers_small_enough_to_check_by_eye():
    loss = smoothed_loss(torch.tensor([[0.5, 0.25, 0.25]]).log(), torch.tensor([0]), 0.3)
    assert loss.item() == pytest.approx(0.8 * math.log(2) + 0.2 * math.log(4))


def test_the_least_confident_tokens_are_masked_and_never_the_end_or_padding(network):
    expected = slow_terms(network, 0.4, 0.0)[1]
    seen = []
    network.embedding.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    JointARNAR(0.4, 0.5).terms(network, BATCH, 0.1)
    assert len(seen) == 3  # the source once, then the target for each pass
    masked = seen[-1] == MASK
    by_sentence = masked.split([len(target) for target in TARGETS])
    assert [row.nonzero().flatten().tolist() for row in by_sentence] == expected
    assert [len(row) for row in expected] == [3, 1, 2, 0]
    assert torch.equal(seen[-1][~masked], BATCH.target.tokens[~masked])
    assert END not in BATCH.target.tokens[masked]


@given(st.integers(1, 300), st.integers(1, 99))
def test_how_many_are_masked(length, percent):
    ratio = percent / 100
    assert mask_counts(np.array([length]), ratio).item() == max(1, round(ratio * length))


def test_the_nar_pass_sees_later_tokens_and_the_ar_pass_does_not(network):
    memory, texts = network.encode(one(SOURCES[0])), ([MASK, 6, 7, END], [MASK, 6, 9, END])
    assert not torch.allclose(*(fill_everywhere(network, memory, text)[0] for text in texts))
    torch.testing.assert_close(*(network.decode(memory, one(text))[0] for text in texts))


def test_a_batch_of_empty_targets_has_nothing_to_mask(network):
    terms = JointARNAR(0.2, 0.5).terms(network, Batch.of(SOURCES[3:], TARGETS[3:], CPU), 0.1)
    assert terms["ar"] > 0 == terms["nar"] == terms["kl"]


def test_lambda_rises_linearly_to_its_ceiling():
    assert JointARNAR(0.2, 0.5).weights(0.25) == {"ar": 0.75, "nar": 0.25, "kl": 0.5}
    assert JointARNAR(0.2, 0.0).weights(1.0) == {"ar": 0.0, "nar": 1.0, "kl": 0.0}
    assert JointARNAR(0.2, 0.5, max_lambda=0.5).weights(1.0)["nar"] == 0.5
