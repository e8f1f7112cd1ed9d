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
        # torch's generator would take a third of a small model's search. Here 64 bits make four.
        for part in scores.view(-1).split(AT_A_TIME):
            levels = self._bits.random_raw(-(-len(part) // 4)).view(np.uint16)[: len(part)]
            part.add_(torch.from_numpy(levels.astype(np.float32)), alpha=self.scale / LEVELS)
