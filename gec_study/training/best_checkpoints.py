"""Keeps the weights of the best evaluations so far, for their mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn

from gec_study.models.weights import save_tensors


@dataclass(frozen=True)
class BestCheckpoints:
    """Each is named by its update. As resume files, they are removed once the step is stored."""

    folder: Path

    def save(self, update: int, network: nn.Module) -> None:
        save_tensors(self._path(update), network.state_dict(), {"state": "{}"})

    def remove_all_but(self, updates: Sequence[int]) -> None:
        for path in set(self.folder.glob(self._path("*").name)) - set(map(self._path, updates)):
            path.unlink()

    def load_mean(self, updates: Sequence[int], network: nn.Module) -> None:
        """Whole numbers, such as a counter, are those of the first."""
        mean = load_file(self._path(updates[0]))
        sums = {
            name: t.to(torch.float32, copy=True)
            for name, t in mean.items()
            if t.is_floating_point()
        }
        for update in updates[1:]:
            other = load_file(self._path(update))
            for name, total in sums.items():
                total += other[name]
        network.load_state_dict(mean | {name: total / len(updates) for name, total in sums.items()})

    def _path(self, update: int | str) -> Path:
        return self.folder / f"resume.best-{update}.safetensors"
