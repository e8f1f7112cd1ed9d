import numpy as np
import pytest
import torch

from gec_study import CMLM, JANUS, LSTM, Decode, GecStudyError, MaskedLM, Store, Transformer
from gec_study.models.sentences import Layout, Sentences
from gec_study.models.subwords import END, MASK
from gec_study.models.transformer.cmlm import MaskedNetwork
from gec_study.training.batching import Batch
from gec_study.training.masked_losses import span_masks, two_stream_features, uniform_masks

CPU = torch.device("cpu")
SHAPE = Transformer(layers=2, width=16, feed_forward=16, heads=2)
SOURCES = [[5, 6, 7, 8, 9, END], [10, 11, END]]
TARGETS = [[5, 6, 12, 8, 9, 13, END], [10, 14, 11, END]]
MASKS = np.array([[0, 1, 0, 1, 1, 0, 0], [1, 0, 1, 0, 0, 0, 0]], dtype=bool)


@pytest.fixture
def network():
    torch.manual_seed(0)
    return MaskedNetwork(SHAPE, 20, 0.0).eval()


def features(network, targets):
    batch = Batch.of(SOURCES, targets, CPU)
    return two_stream_features(network, network.encode(batch.source), batch.target, MASKS)


def test_the_nar_stream_of_janus_is_the_plain_masked_pass(network):
    batch = Batch.of(SOURCES, TARGETS, CPU)
    rows = torch.tensor([1, 3, 4, 7, 9])
    inputs = Sentences(batch.target.tokens.index_fill(0, rows, MASK), batch.target.layout)
    expected = network.fill(network.encode(batch.source), inputs, rows, Layout(MASKS.sum(1), CPU))
    nar, auxiliary = features(network, TARGETS)
    torch.testing.assert_close(nar, expected)
    # The first mask of a sentence has no earlier answer to read.
    torch.testing.assert_close(auxiliary[[0, 3]], expected[[0, 3]])


@pytest.mark.parametrize(("position", "moved"), [(1, [1, 2]), (3, [2]), (4, []), (5, [0, 1, 2])])
def test_the_auxiliary_stream_sees_earlier_answers_and_never_its_own(network, position, moved):
    changed = [list(TARGETS[0]), TARGETS[1]]
    changed[0][position] = 19
    before, after = features(network, TARGETS)[1], features(network, changed)[1]
    assert (before - after).abs().amax(dim=1).gt(1e-5).nonzero()[:, 0].tolist() == moved


def test_masks_cover_words_only_and_uniform_ones_every_count_alike():
    generator = np.random.default_rng(0)
    layout = Layout(np.array([5] * 4000 + [2, 9]), CPU)
    uniform, spans = uniform_masks(layout, generator), span_masks(layout, 0.7, generator)
    for masks in (uniform, spans):
        assert masks.any(axis=1).all()
        assert not (masks & ~layout.words.numpy()).any()
    assert np.bincount(uniform[:4000].sum(axis=1))[1:] == pytest.approx([1000] * 4, rel=0.1)
    assert spans[:4000].sum(axis=1).max() == 3


@torch.no_grad()
def test_mask_predict_masks_fewer_each_time_and_ignores_its_neighbours(network, monkeypatch):
    together = network.search(Sentences.of(SOURCES, CPU), beams=3, iterations=4)
    assert together == [network.search(Sentences.of([s], CPU), 3, 4)[0] for s in SOURCES]

    network.length.weight.zero_()
    network.length.bias.copy_(-(torch.arange(65.0) - 35).abs())  # three more than the source
    counts, fill = [], network.fill
    monkeypatch.setattr(
        network, "fill", lambda *given: counts.append(len(given[2])) or fill(*given)
    )
    (output,) = network.search(Sentences.of(SOURCES[:1], CPU), beams=1, iterations=4)
    assert (len(output), counts) == (8, [8, 6, 4, 2])
    assert not {MASK, END} & set(output)


def test_an_objective_or_a_setting_that_does_not_suit_the_model_is_refused(minute):
    plain, shape = minute.corrector(1), CMLM(**vars(minute.model))
    cmlm = plain.but(model=shape, objective=MaskedLM())
    mistakes = {
        "Give a CMLM": lambda: plain.but(objective=MaskedLM()),
        "Give an autoregressive model": lambda: plain.but(model=shape),
        "trained from nothing": lambda: plain.but(model=LSTM(), objective=JANUS()),
        "to a CMLM only": lambda: Decode(plain, minute.dev, iterations=3),
        "no ensemble": lambda: Decode((cmlm, cmlm.but(seed=2)), minute.dev),
        "no probabilities": lambda: Decode(cmlm, minute.dev, threshold=0.6),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(GecStudyError, match=message):
            mistake()


def test_iterations_and_lengths_are_settings_of_decoding(minute, tmp_path, monkeypatch):
    asked, search = [], MaskedNetwork.search

    def noting(network, source, beams, iterations):
        asked.append((beams, iterations))
        return search(network, source, beams, iterations)

    monkeypatch.setattr(MaskedNetwork, "search", noting)
    model = minute.corrector(1).but(model=CMLM(**vars(minute.model)), objective=MaskedLM())
    for iterations in (1, 3):
        Store(tmp_path).build(Decode(model, minute.dev, beam=2, iterations=iterations))
    assert asked[1::2] == [(2, 1), (2, 3)]  # each after a warm-up
    assert len(list(tmp_path.glob("train-*"))) == 1
