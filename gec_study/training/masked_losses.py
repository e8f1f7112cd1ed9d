"""The losses of CMLM and JANUS. Each term is a mean, times the batch's target tokens."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from gec_study.models.sentences import Layout, Sentences, upload
from gec_study.models.subwords import MASK
from gec_study.training.batching import Batch
from gec_study.training.losses import autoregressive_logits, smoothed_loss, weighted_sum, weights_at

MEAN_SPAN = 2


def mask_generator() -> np.random.Generator:
    """Seeded from torch's generator, which a resumed training restores."""
    return np.random.default_rng(int(torch.randint(2**62, ())))


def uniform_masks(layout: Layout, generator: np.random.Generator) -> np.ndarray:
    """(sentences, longest). A sentence masks 1 to all of its words, each count equally often."""
    words = np.maximum(layout.lengths - 1, 1)
    inside = np.arange(layout.longest) < words[:, None]
    ranks = np.where(inside, generator.random(inside.shape), 2).argsort(axis=1).argsort(axis=1)
    return ranks < generator.integers(1, words + 1)[:, None]


def span_masks(layout: Layout, ratio: float, generator: np.random.Generator) -> np.ndarray:
    """Spans of Poisson lengths that add up to `ratio` of a sentence. They may overlap."""
    masks = np.zeros((len(layout.lengths), layout.longest), dtype=bool)
    for mask, words in zip(masks, np.maximum(layout.lengths - 1, 1), strict=True):
        left = int(np.ceil(ratio * words))
        spans = generator.poisson(MEAN_SPAN, words).clip(min=1)
        for start, span in zip(generator.permutation(words), spans, strict=True):
            mask[start : min(start + min(span, left), words)] = True
            if (left := left - span) <= 0:
                break
    return masks


def cmlm_losses(
    network: Any, batch: Batch, masks: np.ndarray, smoothing: float
) -> dict[str, Tensor]:
    target, memory = batch.target, network.encode(batch.source)
    rows, counts = _masked_rows(target.layout, masks)
    inputs = Sentences(target.tokens.index_fill(0, rows, MASK), target.layout)
    filled = _log_probs(network.logits(network.fill(memory, inputs, rows, counts)))
    classes = network.length_classes(batch.source.layout, target.layout)
    loss = smoothed_loss(filled, target.tokens[rows], smoothing, weights_at(batch.weights, rows))
    return {
        "nar": loss * batch.tokens / counts.total,
        "length": F.cross_entropy(network.length_logits(memory).float(), classes) * batch.tokens,
    }


def janus_losses(
    network: Any, batch: Batch, masks: np.ndarray, smoothing: float
) -> dict[str, Tensor]:
    target, memory = batch.target, network.encode(batch.source)
    rows, counts = _masked_rows(target.layout, masks)
    gold, scale = target.tokens[rows], batch.tokens / counts.total
    weights = weights_at(batch.weights, rows)
    ar = _log_probs(autoregressive_logits(network, memory, batch))
    features = two_stream_features(network, memory, target, masks)
    nar, auxiliary = (_log_probs(network.logits(each)) for each in features)
    return {
        "ar": smoothed_loss(ar, target.tokens, smoothing, batch.weights),
        "nar": smoothed_loss(nar, gold, smoothing, weights) * scale,
        "auxiliary": smoothed_loss(auxiliary, gold, smoothing, weights) * scale,
        "ar_nar_kl": _mean_kl(ar[rows], nar, weights) * scale,
        "ar_auxiliary_kl": _mean_kl(ar[rows], auxiliary, weights) * scale,
        "nar_auxiliary_kl": _mean_kl(nar, auxiliary, weights) * scale,
    }


def two_stream_features(
    network: Any, memory: Any, target: Sentences, masks: np.ndarray
) -> tuple[Tensor, Tensor]:
    """At each masked position: the NAR features, and the auxiliary ones, which see earlier answers.

    One pass reads the masked sentence, then the masked pieces' answers, then a query for each.
    """
    lengths, device = target.layout.lengths, target.layout.device
    layout = Layout(lengths + 2 * masks.sum(axis=1), device)
    positions, kinds = np.zeros((2, len(lengths), layout.longest), dtype=np.int64)
    padding, shown, hidden, answer, query = range(5)
    for index, (mask, length) in enumerate(zip(masks, lengths, strict=True)):
        at, used = np.flatnonzero(mask), layout.lengths[index]
        positions[index, :used] = np.concatenate([np.arange(length), at, at])
        added = np.repeat([answer, query], len(at))
        kinds[index, :used] = np.concatenate([np.where(mask[:length], hidden, shown), added])

    # A row may read the answers before this position, and the masks from it on.
    first_unread = np.select([kinds == answer, kinds == query], [positions + 1, positions], 0)
    is_before = upload(positions, device)[:, None] < upload(first_unread, device)[:, :, None]
    seen = upload(kinds, device)[:, None]
    visible = (seen == shown) | torch.where(is_before, seen == answer, seen == hidden)

    present = kinds != padding
    kind_of_row, position_of_row = kinds[present], positions[present]
    origins = np.repeat(lengths.cumsum() - lengths, layout.lengths) + position_of_row
    tokens = target.tokens[upload(origins, device)]
    tokens = tokens.masked_fill(upload(np.isin(kind_of_row, (hidden, query)), device), MASK)
    inputs = Sentences(tokens, layout)
    features = network.decode_in_view(memory, inputs, upload(position_of_row, device), visible)
    nar, auxiliary = (upload(np.flatnonzero(kind_of_row == k), device) for k in (hidden, query))
    return features[nar], features[auxiliary]


def _masked_rows(layout: Layout, masks: np.ndarray) -> tuple[Tensor, Layout]:
    by_row = masks[np.arange(layout.longest) < layout.lengths[:, None]]
    return upload(np.flatnonzero(by_row), layout.device), Layout(masks.sum(axis=1), layout.device)


def _log_probs(logits: Tensor) -> Tensor:
    return logits.log_softmax(dim=-1, dtype=torch.float32)


def _mean_kl(one: Tensor, other: Tensor, weights: Tensor | None) -> Tensor:
    """The mean of the two directions, summed over the rows."""
    return weighted_sum((one.exp() - other.exp()) * (one - other), weights) / 2
