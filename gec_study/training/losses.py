"""The loss terms, each summed over a batch in float32."""

from typing import Any

import torch
from torch import Tensor

from gec_study.models.interface import Seq2Seq
from gec_study.models.subwords import MASK
from gec_study.training.batching import Batch


def autoregressive_loss(network: Seq2Seq, batch: Batch, smoothing: float) -> Tensor:
    log_probs = autoregressive_log_probs(network, network.encode(batch.source), batch)
    return smoothed_loss(log_probs, batch.target.flatten()[batch.real], smoothing)


def joint_losses(
    network: Seq2Seq, batch: Batch, mask_ratio: float, smoothing: float
) -> dict[str, Tensor]:
    memory = network.encode(batch.source)
    ar = autoregressive_log_probs(network, memory, batch)
    gold = batch.target.flatten()

    # The counts are known on the host, so choosing the positions never waits for the device.
    counts = mask_counts(batch.lengths - 1, mask_ratio)
    wanted = torch.arange(max(int(counts.max()), 1)) < counts[:, None]
    sentences, ranks = wanted.nonzero().to(gold.device, non_blocking=True).unbind(1)
    positions = least_confident_first(ar, batch)[:, : wanted.shape[1]]
    masked = sentences * batch.target.shape[1] + positions[sentences, ranks]

    inputs = gold.index_fill(0, masked, MASK).view_as(batch.target)
    nar = log_probs_of(network, network.fill(memory, inputs, positions)[sentences, ranks])
    # Position i of both passes predicts target token i: only the AR input is shifted.
    ar_at_masks = ar.index_select(0, torch.searchsorted(batch.real, masked))
    return {
        "ar": smoothed_loss(ar, gold[batch.real], smoothing),
        "nar": smoothed_loss(nar, gold[masked], smoothing),
        "kl": ((ar_at_masks.exp() - nar.exp()) * (ar_at_masks - nar)).sum(),
    }


def mask_counts(lengths: Tensor, mask_ratio: float) -> Tensor:
    """max(1, round(δ·length)), with halves rounded to even. An empty sentence has none."""
    return (lengths.double() * mask_ratio).round().long().clamp(min=1).minimum(lengths)


def least_confident_first(log_probs: Tensor, batch: Batch) -> Tensor:
    """Each sentence's positions by rising confidence, with the end mark and padding last."""
    confidence = log_probs.new_full((batch.target.numel(),), torch.inf)
    confidence[batch.real] = log_probs.detach().amax(dim=-1)
    ends = (batch.lengths - 1)[:, None].to(confidence.device, non_blocking=True)
    return confidence.view_as(batch.target).scatter(1, ends, torch.inf).argsort(dim=1, stable=True)


def autoregressive_log_probs(network: Seq2Seq, memory: Any, batch: Batch) -> Tensor:
    """One row for each target token that is not padding."""
    features = network.decode(memory, batch.shifted_target)
    return log_probs_of(network, features.flatten(0, 1).index_select(0, batch.real))


def log_probs_of(network: Seq2Seq, features: Tensor) -> Tensor:
    return network.logits(features).log_softmax(dim=-1, dtype=torch.float32)


def smoothed_loss(log_probs: Tensor, gold: Tensor, smoothing: float) -> Tensor:
    """Cross-entropy against a target that spreads `smoothing` evenly over the vocabulary."""
    loss = torch.nn.functional.nll_loss(log_probs, gold, reduction="sum")
    if not smoothing:
        return loss
    return (1 - smoothing) * loss - smoothing / log_probs.shape[-1] * log_probs.sum()
