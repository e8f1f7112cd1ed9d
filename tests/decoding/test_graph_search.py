import pytest
from torch.utils._python_dispatch import TorchDispatchMode

from gec_study.decoding import graph_search as graphs
from gec_study.decoding.beam_search import n_best_search

WAIT_FOR_THE_DEVICE = {"_local_scalar_dense", "is_nonzero", "item", "nonzero", "masked_select"}


@pytest.fixture(autouse=True)
def as_on_a_gpu(plain_pytorch):
    with plain_pytorch():
        yield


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


@pytest.mark.parametrize(("beams", "count", "penalty"), [(1, 1, 1), (4, 1, 1), (4, 3, 0.6)])
def test_steps_of_one_shape_give_plain_searchs_outputs(
    network, source, beams, count, penalty, assert_same
):
    expected = n_best_search(network, source, beams, count, None, penalty)
    assert_same(graphs.graph_search(network, source, beams, count, None, penalty), expected)
    assert len({round(outputs[0][1], 3) for outputs in expected}) > 3


def test_one_recorded_step_replays_the_whole_search(network, source, monkeypatch, assert_same):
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
