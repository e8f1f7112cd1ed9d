from collections import Counter

import pytest
import torch

from gec_study import Sampling
from gec_study.decoding.adjustments import Draw, EditBias
from gec_study.models.subwords import END, PAD, START


def test_the_bias_lowers_only_the_tokens_that_go_on_copying():
    source = torch.tensor([[START, 5, 6, 5, 7, END, PAD]])
    logits = EditBias(2.0)(torch.zeros(1, 4, 10), torch.tensor([[START, 5, 7, 9]]), source)
    assert [row.nonzero()[:, 0].tolist() for row in logits[0]] == [[5], [6, 7], [END], []]
    assert logits.min() == -2


@pytest.mark.parametrize(
    ("sampling", "expected"),
    [
        (Sampling(), {5: 0.6, 6: 0.3, 7: 0.1}),
        (Sampling(top_k=2), {5: 2 / 3, 6: 1 / 3}),
        (Sampling(temperature=0.5), {5: 36 / 46, 6: 9 / 46, 7: 1 / 46}),
    ],
)
def test_tokens_are_drawn_with_their_probabilities(sampling, expected):
    row = torch.tensor([9, 0, 9, 9, 9, 0.6, 0.3, 0.1]).log()  # no output starts with END
    draw = Draw(sampling, torch.Generator().manual_seed(0))
    logits = draw(row.repeat(5000, 1, 1), torch.full((5000, 1), START), torch.empty(0))
    counts = Counter(logits.argmax(2)[:, 0].tolist())
    assert {token: count / 5000 for token, count in counts.items()} == pytest.approx(
        expected, abs=0.02
    )
