import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import load_file

from gec_study import (
    CMLM,
    JANUS,
    Batch,
    CrossEntropy,
    GecStudyError,
    JointARNAR,
    MaskedLM,
    Objective,
    Recipe,
    Store,
    Transformer,
)
from gec_study.models.subwords import END, MASK
from gec_study.steps.prepare import Encode
from gec_study.training import losses, resume

CPU = torch.device("cpu")
RECIPE = Recipe(epochs=1, learning_rate=1)
SHAPE = {"layers": 1, "width": 16, "feed_forward": 16, "heads": 2}
SOURCES = [[5, 6, 7, 8, 9, END], [10, 11, 12, END]]
TARGETS = [[5, 13, 7, 8, 9, END], [10, 12, END]]


def gradient(loss, network):
    parts = torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)
    return torch.cat([part.flatten() for part in parts])


def test_a_new_token_and_the_one_after_a_deletion_are_weighted():
    batch = Batch.of(SOURCES, TARGETS, CPU).for_training(RECIPE.but(edit_weight=3))
    assert batch.weights.tolist() == [1, 3, 1, 1, 1, 1, 1, 3, 1]


def test_the_weighted_joint_loss_and_its_gradient_are_those_of_autograd():
    torch.manual_seed(0)
    network = Transformer(**SHAPE).build(20, 0.0)
    batch = Batch.of(SOURCES, TARGETS, CPU).for_training(RECIPE.but(edit_weight=3))
    target, weights = batch.target, batch.weights
    ar = network.target_logits(batch.source, target).log_softmax(-1)
    rows = torch.tensor([0, 1, 2, 3, 4, 6, 7])  # at this ratio, all but END
    masked = type(target)(target.tokens.index_fill(0, rows, MASK), target.layout)
    counts = type(target.layout)(target.layout.lengths - 1, CPU)
    nar = network.logits(network.fill(network.encode(batch.source), masked, rows, counts))
    nar = nar.log_softmax(-1)

    def entropy(log_probs, gold):
        return F.cross_entropy(log_probs, gold, label_smoothing=0.1, reduction="none")

    kl = ((ar[rows].exp() - nar.exp()) * (ar[rows] - nar)).sum(-1)
    expected = (entropy(ar, target.tokens) * weights).sum()
    expected += ((2 * entropy(nar, target.tokens[rows]) + 3 * kl) * weights[rows]).sum()
    terms = losses.joint_losses(network, batch, 0.99, 0.1)
    found = terms["ar"] + 2 * terms["nar"] + 3 * terms["kl"]
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        gradient(found, network), gradient(expected, network), atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize("objective", [CrossEntropy(), JointARNAR(0.5, 1), JANUS(), MaskedLM()])
def test_every_term_over_tokens_follows_the_weights(objective):
    network = (CMLM if objective == MaskedLM() else Transformer)(**SHAPE).build(20, 0.0)
    plain = Batch.of(SOURCES, TARGETS, CPU)
    found = []
    for batch in (plain, Batch(plain.source, plain.target, weights=torch.full((9,), 2.0))):
        torch.manual_seed(1)
        terms = objective.terms(network, batch, 0.1)
        loss = sum(term for name, term in terms.items() if name != "length")
        found.append(torch.cat([loss[None], gradient(loss, network)]))
    torch.testing.assert_close(found[1], 2 * found[0], atol=1e-4, rtol=1e-4)


def test_an_objective_that_would_ignore_the_weight_is_refused(minute):
    class Own(Objective):
        terms, weights = CrossEntropy.terms, CrossEntropy.weights

    with pytest.raises(GecStudyError, match="weighs_tokens"):
        minute.corrector(1, Own()).but(recipe=minute.recipe.but(edit_weight=2))


def test_source_dropout_masks_its_share_and_changes_no_weight():
    torch.manual_seed(0)
    recipe = RECIPE.but(source_dropout=0.2, edit_weight=3)
    batch = Batch.of(SOURCES * 500, TARGETS * 500, CPU).for_training(recipe)
    assert (batch.source.tokens == END).sum() == 1000
    assert (batch.source.tokens == MASK).sum() / 4000 == pytest.approx(0.2, abs=0.02)
    assert (batch.weights == 3).sum() == 1000


def test_a_share_of_the_correct_pairs_is_kept(minute, tmp_path):
    store, data = Store(tmp_path), type(minute.train)("practice-train").sample(1500)

    def pairs(share):
        store.build(step := Encode(data, minute.vocabulary, share))
        return store.manifest(step)["facts"]["pairs"]

    none, half, every = map(pairs, (False, 0.5, True))
    assert (half - none) / (every - none) == pytest.approx(0.5, abs=0.1)
    model = minute.corrector(1)
    assert model.but(keep_unchanged=1.0).key == model.but(keep_unchanged=True).key


def test_the_mean_of_the_best_checkpoints_is_kept_also_after_an_interruption(minute, tmp_path):
    recipe = minute.recipe.but(epochs=5, averaged_checkpoints=3, source_dropout=0.1)
    model, store, seen = minute.corrector(1).but(recipe=recipe), Store(tmp_path / "a"), {}

    def remember(epoch, loss):
        state = load_file(store.partial_path(model) / resume.FILE)
        seen[loss] = state["network/embedding.weight"].clone()

    def interrupt(epoch, loss):
        if epoch == 4:
            raise InterruptedError

    folder, other = store.build(model, after_epoch=remember), Store(tmp_path / "b")
    with pytest.raises(InterruptedError):
        other.build(model, after_epoch=interrupt)
    expected = torch.stack([seen[loss] for loss in sorted(seen)[:3]]).mean(0)
    for each in (folder, other.build(model)):
        found = load_file(each / "checkpoint/model.safetensors")["embedding.weight"]
        torch.testing.assert_close(found, expected)
        assert not list(each.glob("resume.*"))


def test_the_decoder_can_be_shallower_than_the_encoder():
    config = Transformer(**SHAPE | {"layers": 3}, decoder_layers=1)
    network = config.build(20, 0.0)
    assert (len(network.encoder), len(network.decoder)) == (3, 1)
    matrices = sum(each.numel() for each in network.parameters() if each.dim() == 2)
    assert config.network_size(20).weights == matrices
