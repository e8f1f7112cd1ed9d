import pytest
import torch
import torch.nn.functional as F

from gec_study import LSTM
from gec_study.models import products
from gec_study.models.devices import autocast
from gec_study.models.dropout import dropout
from gec_study.models.sentences import Sentences


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN")
@pytest.mark.parametrize("rows", [(70,), (64,), (7, 10)])
@pytest.mark.parametrize(("outputs", "width"), [(512, 384), (2000, 128), (384, 1024)])
@pytest.mark.parametrize("biased", [False, True])
def test_onednn_gives_torchs_products_and_gradients(monkeypatch, rows, outputs, width, biased):
    monkeypatch.setattr(products, "_has_amd_with_avx512", lambda: True)
    torch.manual_seed(0)
    # A slice, as the halves of a gated layer are.
    inputs = torch.randn(*rows, 2 * width)[..., width:]
    given = [inputs, torch.randn(outputs, width), *[torch.randn(outputs)] * biased]
    given = [tensor.requires_grad_() for tensor in given]
    errors = torch.randn(*rows, outputs)
    found, expected = products.linear(*given), F.linear(*given)
    assert type(found.grad_fn) is not type(expected.grad_fn)
    results = [(each, *torch.autograd.grad(each, given, errors)) for each in (found, expected)]
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-4)
    with torch.inference_mode():
        torch.testing.assert_close(products.linear(*given), expected, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("rate", [0.1, 0.3, 0.9])
def test_dropout_drops_its_share_independently_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    states = torch.ones(100_001, 3, requires_grad=True)
    found = dropout(states, rate, training=True)
    assert found.unique().tolist() == pytest.approx([0, 1 / (1 - rate)], rel=1e-3)
    # Four neighbours share one draw.
    dropped = (found == 0).flatten()[:300_000].view(-1, 4).double()
    assert dropped.mean(dim=0).tolist() == pytest.approx([rate] * 4, abs=0.007)
    torch.testing.assert_close(dropped.T.corrcoef(), torch.eye(4).double(), atol=0.02, rtol=0)
    assert torch.equal(torch.autograd.grad(found.sum(), states)[0], found)
    assert dropout(states, rate, training=False) is states


def test_the_lstms_encoder_runs_outside_autocast():
    network, seen = LSTM(width=8).build(20, 0.0), []
    network.encoder.register_forward_hook(lambda *_: seen.append(torch.is_autocast_enabled("cpu")))
    with autocast(torch.device("cpu"), torch.bfloat16):
        network.encode(Sentences.of([[5, 6, 3]], torch.device("cpu")))
    assert seen == [False]
