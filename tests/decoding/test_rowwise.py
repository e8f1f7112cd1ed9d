import pytest
import torch

from gec_study.decoding import drafts
from gec_study.decoding.beam_search import beam_search, n_best_search
from gec_study.decoding.noise import Noise
from gec_study.models.devices import prepare_for_search
from gec_study.models.kernels import library
from gec_study.models.transformer.rowwise import BeamRows

pytestmark = pytest.mark.skipif(not library.is_supported(), reason="needs Linux, gcc and AVX2")
CPU = torch.device("cpu")


@pytest.mark.parametrize(("beams", "count", "penalty"), [(1, 1, 1), (4, 1, 1), (12, 3, 0.6)])
def test_beams_by_rows_give_plain_searchs_outputs(
    network, source, beams, count, penalty, plain_pytorch, assert_same
):
    prepare_for_search(network, torch.float32)
    with plain_pytorch():
        expected = n_best_search(network, source, beams, count, None, penalty)
    assert_same(n_best_search(network, source, beams, count, None, penalty), expected)


@pytest.mark.parametrize("scale", [0.5, 8])
def test_noisy_search_makes_plain_searchs_draws(network, source, scale, plain_pytorch, assert_same):
    prepare_for_search(network, torch.float32)
    with plain_pytorch():
        expected = n_best_search(network, source, 3, 2, Noise(scale, 5, CPU))
    assert_same(n_best_search(network, source, 3, 2, Noise(scale, 5, CPU)), expected)
    assert expected != n_best_search(network, source, 3, 2, Noise(scale, 6, CPU))


@pytest.mark.parametrize("rows", [1, 20, 1024])
def test_a_batch_of_drafts_gives_plain_greedy_output(
    network, source, rows, plain_pytorch, monkeypatch
):
    monkeypatch.setattr(drafts, "ROWS_IN_A_PASS", rows)
    sources = [each.tolist() for each in source.tokens.split(source.layout.lengths.tolist())]
    assert drafts.drafts_are_faster(network, sources)
    with plain_pytorch():
        expected = beam_search(network, source, 1)
        assert not drafts.drafts_are_faster(network, sources)
        assert drafts.draft_search(network, sources, CPU) == expected
    assert drafts.draft_search(network, sources, CPU) == expected
    prepare_for_search(network, torch.float32)
    assert drafts.draft_search(network, sources, CPU) == expected


@torch.no_grad()
def test_a_step_past_the_planned_ones_is_refused(network, source):
    decoding, tokens = network.begin(source, 2, 1), torch.full((len(source), 2), 5)
    assert isinstance(decoding, BeamRows)
    decoding.step(tokens)
    with pytest.raises(IndexError):
        decoding.step(tokens)


def test_a_network_of_nans_ends_its_search(network, source):
    torch.nn.init.constant_(network.embedding.weight, torch.nan)
    assert beam_search(network, source, 3) == [[]] * len(source)
