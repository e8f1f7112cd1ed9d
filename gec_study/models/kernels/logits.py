"""Softmax over a vocabulary, by `logits.c` where that can be used."""

import torch
from torch import Tensor

from gec_study.models.kernels import library


def log_probs_of(logits: Tensor) -> Tensor:
    """In float32, and with no gradient."""
    logits = logits.detach()
    if not library.can_take(logits):
        return logits.log_softmax(dim=-1, dtype=torch.float32)
    out = logits.new_empty(logits.shape)
    library.call("log_softmax", logits.contiguous(), out.shape[:-1].numel(), out.shape[-1], out)
    return out


def probs_of(log_probs: Tensor) -> Tensor:
    """With no gradient."""
    if not library.can_take(log_probs):
        return log_probs.detach().exp()
    out = log_probs.new_empty(log_probs.shape)
    library.call("probabilities", log_probs.contiguous(), out.numel(), out)
    return out


def best_continuations(
    logits: Tensor,
    scores: Tensor,
    closed: Tensor,
    end: int,
    levels: Tensor | None = None,
    step: float = 0.0,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Each beam's total if it ends, and the totals, beams and pieces of the best that go on.

    `logits` is (sentences, beams, vocabulary), and is overwritten. `library` must take it. Each
    log-probability gains `step` times its level, of 16 bits.
    """
    endings, totals = torch.empty_like(scores), torch.empty_like(scores)
    parents, pieces = (torch.empty_like(scores, dtype=torch.long) for _ in range(2))
    given, found = (
        (logits.contiguous(), scores, levels, step, closed),
        (endings, totals, parents, pieces),
    )
    library.call("best_continuations", *given, len(closed), end, *logits.shape, *found)
    return found
