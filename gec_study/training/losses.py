"""The loss terms, each summed over a batch in float32.

Their gradients are written out. One log-softmax then serves the loss, the confidence and the KL,
and the backward pass makes one tensor the size of the logits where autograd would make five.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from gec_study.models.interface import Network, Seq2Seq
from gec_study.models.kernels.logits import log_probs_of, probs_of
from gec_study.models.sentences import Layout, Sentences
from gec_study.models.subwords import MASK
from gec_study.training.batching import Batch


def cross_entropy(network: Network, batch: Batch, smoothing: float) -> Tensor:
    logits = network.target_logits(batch.source, batch.target)
    return _CrossEntropy.apply(logits, batch.target.tokens, smoothing, batch.weights)


def joint_losses(
    network: Seq2Seq, batch: Batch, mask_ratio: float, smoothing: float
) -> dict[str, Tensor]:
    target = batch.target
    masks = Layout(mask_counts(target.layout.lengths - 1, mask_ratio), target.layout.device)
    if not masks.total:
        loss = cross_entropy(network, batch, smoothing)
        return {"ar": loss, "nar": 0 * loss, "kl": 0 * loss}
    memory = network.encode(batch.source)
    ar_logits = autoregressive_logits(network, memory, batch)
    ar = log_probs_of(ar_logits)
    rows = target.layout.lowest(ar.amax(dim=-1), masks)
    # Row i of both passes predicts target token i: only the AR input is shifted.
    inputs = Sentences(target.tokens.index_fill(0, rows, MASK), target.layout)
    nar_logits = network.logits(network.fill(memory, inputs, rows, masks))
    given = ar, rows, target.tokens, smoothing, batch.weights
    terms = _JointTerms.apply(ar_logits, nar_logits, *given)
    return dict(zip(("ar", "nar", "kl"), terms, strict=True))


def mask_counts(lengths: np.ndarray, mask_ratio: float) -> np.ndarray:
    """max(1, round(δ·length)), with halves rounded to even. An empty sentence has none."""
    return np.minimum((lengths * mask_ratio).round().astype(np.int64).clip(min=1), lengths)


def autoregressive_logits(network: Seq2Seq, memory: Any, batch: Batch) -> Tensor:
    return network.logits(network.decode(memory, batch.target.shifted()))


def smoothed_loss(
    log_probs: Tensor, gold: Tensor, smoothing: float, weights: Tensor | None = None
) -> Tensor:
    """Cross-entropy against a target that spreads `smoothing` evenly over the vocabulary."""
    loss = -weighted_sum(log_probs.gather(1, gold[:, None]), weights)
    if not smoothing:
        return loss
    return (1 - smoothing) * loss - smoothing / log_probs.shape[-1] * weighted_sum(
        log_probs, weights
    )


def weighted_sum(values: Tensor, weights: Tensor | None) -> Tensor:
    """`weights` has one for each row."""
    return values.sum() if weights is None else (values.sum(dim=1) * weights).sum()


def weights_at(weights: Tensor | None, rows: Tensor) -> Tensor | None:
    return None if weights is None else weights[rows]


def _by_row(weight: Tensor, weights: Tensor | None) -> Tensor:
    return weight if weights is None else weight * weights[:, None]


def _smoothed_gradient(
    probs: Tensor, gold: Tensor, smoothing: float, weight: Tensor, out: Tensor
) -> Tensor:
    """weight · (probabilities − target). Each entry is rounded to `out`'s type only once."""
    floor = weight * (-smoothing / probs.shape[-1])
    at_gold = (probs.gather(1, gold[:, None]) - (1 - smoothing)) * weight + floor
    torch.addcmul(floor, probs, weight, out=out)
    return out.scatter_(1, gold[:, None], at_gold.to(out.dtype))


def _room_for(probs: Tensor, dtype: torch.dtype) -> Tensor:
    return probs if probs.dtype == dtype else torch.empty_like(probs, dtype=dtype)


class _CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, logits: Tensor, gold: Tensor, smoothing: float, weights: Tensor | None
    ) -> Tensor:
        log_probs = log_probs_of(logits)
        context.save_for_backward(log_probs, gold, weights)
        context.smoothing, context.dtype = smoothing, logits.dtype
        return smoothed_loss(log_probs, gold, smoothing, weights)

    @staticmethod
    def backward(context: Any, weight: Tensor) -> Any:
        log_probs, gold, weights = context.saved_tensors
        probs, weight = probs_of(log_probs), _by_row(weight, weights)
        out = _room_for(probs, context.dtype)
        return _smoothed_gradient(probs, gold, context.smoothing, weight, out), None, None, None


class _JointTerms(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        ar_logits: Tensor,
        nar_logits: Tensor,
        ar: Tensor,
        rows: Tensor,
        gold: Tensor,
        smoothing: float,
        weights: Tensor | None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        ar_at_masks, nar = ar.index_select(0, rows), log_probs_of(nar_logits)
        at_masks = weights_at(weights, rows)
        nar_loss = smoothed_loss(nar, gold[rows], smoothing, at_masks)
        gaps = ar_at_masks - nar
        p, q = probs_of(ar_at_masks), probs_of(nar)
        del ar_at_masks, nar
        p_gap, q_gap = ((probs * gaps).sum(dim=-1, keepdim=True) for probs in (p, q))
        context.save_for_backward(ar, rows, gold, p, q, gaps, p_gap, q_gap, weights, at_masks)
        context.smoothing, context.dtype = smoothing, ar_logits.dtype
        kl = weighted_sum(p_gap - q_gap, at_masks)
        return smoothed_loss(ar, gold, smoothing, weights), nar_loss, kl

    @staticmethod
    def backward(context: Any, ar_weight: Tensor, nar_weight: Tensor, kl_weight: Tensor) -> Any:
        ar, rows, gold, p, q, gaps, p_gap, q_gap, weights, at_masks = context.saved_tensors
        ar_weight = _by_row(ar_weight, weights)
        nar_weight, kl_weight = _by_row(nar_weight, at_masks), _by_row(kl_weight, at_masks)
        smoothing, dtype, probs = context.smoothing, context.dtype, probs_of(ar)
        # With d = log p − log q, the KL's gradient at p's logits is p·(d − E_p[d] + 1) − q.
        to_p = (gaps - (p_gap - 1)).mul_(p).sub_(q).mul_(kl_weight)
        to_q = (q_gap + 1 - gaps).mul_(q).sub_(p).mul_(kl_weight)
        to_ar = _smoothed_gradient(probs, gold, smoothing, ar_weight, _room_for(probs, dtype))
        to_nar = _smoothed_gradient(q, gold[rows], smoothing, nar_weight, torch.empty_like(q))
        to_ar.index_add_(0, rows, to_p.to(dtype))
        return to_ar, to_nar.add_(to_q).to(dtype), None, None, None, None, None
