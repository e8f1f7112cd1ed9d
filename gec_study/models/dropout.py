"""Dropout that is cheap on a CPU too."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

LEVELS = 2**16


def dropout(states: Tensor, rate: float, training: bool) -> Tensor:
    """torch draws one number for each element on a CPU. Here a 64-bit draw decides four."""
    if not training or not rate:
        return states
    if states.device.type != "cpu":
        return F.dropout(states, rate)
    dropped = min(round(rate * LEVELS), LEVELS - 1)
    draws = torch.empty(math.ceil(states.numel() / 4), dtype=torch.int64).random_(-(2**63), None)
    levels = draws.view(torch.int16)[: states.numel()].view(states.shape).float()
    kept = levels.ge_(dropped - LEVELS // 2).mul_(LEVELS / (LEVELS - dropped))
    return states * kept.to(states.dtype)
