import random

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from gec_study import Transformer
from gec_study.decoding import graph_search as graphs
from gec_study.decoding.beam_search import n_best_search
from gec_study.models.pretrained.t5 import T5Network
from gec_study.models.sentences import Sentences
from gec_study.models.subwords import END

PIECES = 12
T5 = {
    **{"d_model": 16, "num_heads": 2, "d_kv": 8, "d_ff": 32, "vocab_size": PIECES},
    **{"num_layers": 1, "num_decoder_layers": 2, "layer_norm_epsilon": 1e-6},
    **{"dense_act_fn": "gelu_new", "is_gated_act": True, "shares_output": False},
    **{"relative_attention_max_distance": 16, "relative_attention_num_buckets": 8},
}
WAIT_FOR_THE_DEVICE = {"_local_scalar_dense", "is_nonzero", "item", "nonzero", "masked_select"}


@pytest.fixture(params=["own", "with a prefix", "t5"])
def network(request):
    torch.manual_seed(1)
    if request.param == "t5":
        found = T5Network(T5, [7, 8], 0.0)
        torch.nn.init.normal_(found.earlier_bias)
    else:
        found = Transformer(layers=2, width=16, feed_forward=32, heads=2).build(PIECES, 0.0)
        torch.nn.init.normal_(found.embedding.weight, std=0.05)
        found.target_prefix = (6,) if request.param == "with a prefix" else ()
    return found.eval()


@pytest.fixture
def source():
    generator = random.Random(0)
    sentences = [[*generator.choices(range(5, PIECES), k=n), END] for n in (1, 2, 5, 9, 9, 14)]
    return Sentences.of(sentences, torch.device("cpu"))


class Recording(TorchDispatchMode):
    """Every operation, with its very tensors and numbers, as a CUDA graph keeps them."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        self.calls.append((function, args, kwargs or {}, result))
        return result

    def replay(self):
        for function, args, kwargs, result in self.calls:
            fresh = function(*args, **kwargs)
            pairs = zip(result, fresh, strict=True) if isinstance(fresh, tuple | list) else None
            for kept, new in pairs or [(result, fresh)]:
                if kept.data_ptr() != new.data_ptr():
                    kept.copy_(new)


def assert_same(found, expected):
    for ours, plain in zip(found, expected, strict=True):
        assert [pieces for pieces, _ in ours] == [pieces for pieces, _ in plain]
        assert [score for _, score in ours] == pytest.approx([s for _, s in plain], abs=1e-4)


@pytest.mark.parametrize(("beams", "count", "penalty"), [(1, 1, 1), (4, 1, 1), (4, 3, 0.6)])
def test_steps_of_one_shape_give_plain_searchs_outputs(network, source, beams, count, penalty):
    expected = n_best_search(network, source, beams, count, None, penalty)
    assert_same(graphs.graph_search(network, source, beams, count, None, penalty), expected)
    assert len({round(outputs[0][1], 3) for outputs in expected}) > 3


def test_one_recorded_step_replays_the_whole_search(network, source, monkeypatch):
    recording = Recording()

    def record(step, device, noise):
        with recording:
            step()
        return recording.replay

    monkeypatch.setattr(graphs, "after_first_step", record)
    assert_same(graphs.graph_search(network, source, 4, 2), n_best_search(network, source, 4, 2))
    operations = {function.overloadpacket.__name__ for function, *_ in recording.calls}
    assert "topk" in operations
    assert not operations & WAIT_FOR_THE_DEVICE
