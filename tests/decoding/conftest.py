import random

import pytest
import torch

from gec_study import Transformer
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


@pytest.fixture(scope="session")
def assert_same():
    def assert_same(found, expected):
        for ours, plain in zip(found, expected, strict=True):
            assert [pieces for pieces, _ in ours] == [pieces for pieces, _ in plain]
            assert [score for _, score in ours] == pytest.approx([s for _, s in plain], abs=1e-4)

    return assert_same
