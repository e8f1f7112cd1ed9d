"""What every architecture must do. Add a new one to SHAPES."""

import json

import pytest
import torch

from gec_study import CNN, LSTM, GecStudyError, Transformer
from gec_study.decoding.beam_search import beam_search
from gec_study.models import checkpoint
from gec_study.models.architecture import Start
from gec_study.models.devices import autocast
from gec_study.models.sentences import Sentences
from gec_study.models.subwords import END, START, Subwords
from gec_study.models.weights import save_weights
from gec_study.training.batching import Batch
from gec_study.training.losses import cross_entropy

SHAPES = [
    Transformer(layers=2, width=32, feed_forward=32, heads=2),
    Transformer(layers=1, width=32, feed_forward=32, heads=2, norm="pre", start="copying"),
    CNN(layers=2, width=32, output_width=24),
    CNN(layers=1, width=32, kernel=5, output_width=None),
    LSTM(width=32),
    LSTM(width=32, tied=True),
    LSTM(width=32, tied=True, attention="location"),
]
CPU = torch.device("cpu")
SOURCE = [[5, 6, 7, 8, 9, END], [10, 11, END]]
INPUTS = torch.tensor([[START, 9, 8, 7, 6], [START, 12, 13, 14, 15]])

pytestmark = pytest.mark.parametrize("shape", SHAPES, ids=repr)


def built(shape, size=20, dropout=0.2):
    torch.manual_seed(0)
    return shape.build(size, dropout).eval()


def logits(network, source, inputs):
    memory = network.encode(Sentences.of(source, CPU))
    features = network.decode(memory, Sentences.of(inputs.numpy(), CPU))
    return network.logits(features).unflatten(0, inputs.shape)


def test_it_does_not_see_later_tokens(shape):
    network, changed = built(shape), INPUTS.clone()
    changed[:, 3] = 19
    before, after = logits(network, SOURCE, INPUTS), logits(network, SOURCE, changed)
    torch.testing.assert_close(before[:, :3], after[:, :3])
    assert not torch.allclose(before[:, 4], after[:, 4])


def test_neighbours_of_other_lengths_change_nothing(shape):
    network, targets = built(shape), [[9, END], [12, 13, 14, 15, END]]
    losses = [
        cross_entropy(network, Batch.of(SOURCE[part], targets[part], CPU), 0.1)
        for part in (slice(2), slice(1), slice(1, 2))
    ]
    together, apart = losses[0], losses[1] + losses[2]
    torch.testing.assert_close(together, apart)
    gradients = [
        torch.autograd.grad(loss, list(network.parameters())) for loss in (together, apart)
    ]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_stepwise_equals_full_decoding_as_beams_move_and_sentences_leave(shape):
    network, source, beams = built(shape), SOURCE, 3
    decoding = network.begin(Sentences.of(source, CPU), beams, steps=7)
    written = torch.full((2, beams, 1), START)
    for step in range(7):
        full = logits(network, [s for s in source for _ in range(beams)], written.flatten(0, 1))[
            :, -1
        ]
        stepwise = decoding.step(written[:, :, -1]).flatten(0, 1)
        torch.testing.assert_close(stepwise, full, atol=1e-4, rtol=1e-4)
        parents = torch.randint(beams, written.shape[:2])
        decoding.follow(parents)
        written = torch.stack([rows[own] for rows, own in zip(written, parents, strict=True)])
        written = torch.cat([written, torch.randint(5, 20, (*parents.shape, 1))], dim=2)
        if step == 3:
            decoding.keep(torch.tensor([1]))
            source, written = source[1:], written[1:]


def test_it_is_saved_and_loaded_and_a_newer_format_is_refused(shape, tmp_path):
    subwords = Subwords.learn(["the quick brown fox jumps over a lazy dog"], 60)
    network = built(shape, len(subwords))
    shape.save_config(tmp_path, Start(tmp_path, subwords, None))
    save_weights(tmp_path, network)
    loaded, loaded_subwords = checkpoint.load(tmp_path, CPU)
    assert torch.equal(logits(loaded, SOURCE, INPUTS), logits(network, SOURCE, INPUTS))
    assert loaded_subwords.encode(["a fox"]) == subwords.encode(["a fox"])

    config = tmp_path / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format": 99}))
    with pytest.raises(GecStudyError, match="format 99"):
        checkpoint.load(tmp_path, CPU)


def test_it_learns_to_rewrite_sentences_that_it_never_saw(shape):
    network = built(shape, 13, dropout=0.0).train()
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    # At a constant rate the last weights depend on the processor's rounding.
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, total_iters=200)

    def pairs(count):
        rows = torch.randint(5, 13, (count, 4)).tolist()
        return [[*row, END] for row in rows], [[*(17 - t for t in row), END] for row in rows]

    for _ in range(200):
        batch = Batch.of(*pairs(32), CPU)
        (cross_entropy(network, batch, 0.0) / batch.tokens).backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    sources, targets = pairs(40)
    found = beam_search(network.eval(), Sentences.of(sources, CPU), beams=2)
    assert sum([*a, END] == b for a, b in zip(found, targets, strict=True)) >= 32


@pytest.mark.filterwarnings("ignore:TF32")
def test_it_trains_and_searches_in_bfloat16(shape):
    network = built(shape)
    batch = Batch.of([[5, 6, END], [7, END]], [[8, END], [9, 10, END]], CPU)
    with torch.backends.mkldnn.flags(enabled=False), autocast(CPU, torch.bfloat16):
        loss = cross_entropy(network, batch, 0.1)
        loss.backward()
        assert len(beam_search(network, batch.source, beams=2)) == 2
    assert loss.dtype == torch.float32
    assert loss.item() == pytest.approx(cross_entropy(network, batch, 0.1).item(), rel=0.05)
