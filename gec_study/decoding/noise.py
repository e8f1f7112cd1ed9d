"""The noise of noisy beam search: β·U[0, 1), drawn anew for every candidate."""

import numpy as np
import torch
from torch import Tensor

LEVELS = 2**16
# Small enough to stay in a core's cache between being drawn and being added.
AT_A_TIME = 2**17


class Noise:
    def __init__(self, scale: float, seed: int, device: torch.device) -> None:
        self.scale = scale
        self.generator = torch.Generator(device).manual_seed(seed)
        self._bits = np.random.SFC64(seed)

    def add_to(self, scores: Tensor) -> None:
        if not scores.is_cpu:
            draws = torch.rand(scores.shape, generator=self.generator, device=scores.device)
            scores.add_(draws, alpha=self.scale)
            return
        for part in scores.view(-1).split(AT_A_TIME):
            part.add_(torch.from_numpy(self.levels(len(part)).astype(np.float32)), alpha=self.step)

    @property
    def step(self) -> float:
        return self.scale / LEVELS

    def levels(self, count: int) -> np.ndarray:
        """torch's generator would take a third of a small model's search. 64 bits make four."""
        return self._bits.random_raw(-(-count // 4)).view(np.uint16)[:count]
