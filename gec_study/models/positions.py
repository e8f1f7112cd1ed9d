"""Sinusoidal position signals."""

import torch
from torch import Tensor


def sinusoids(start: int, stop: int, width: int, device: torch.device | None = None) -> Tensor:
    half = (width + 1) // 2
    rates = torch.pow(10_000.0, -torch.arange(half, device=device) / half)
    angles = torch.arange(start, stop, device=device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=1)[:, :width]
