"""Batches by token count."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from gec_study.models.sentences import Ids, Sentences
from gec_study.training.token_pairs import TokenPairs


@dataclass(frozen=True)
class Batch:
    source: Sentences
    target: Sentences

    @classmethod
    def of(cls, sources: Sequence[Ids], targets: Sequence[Ids], device: torch.device) -> Self:
        return cls(Sentences.of(sources, device), Sentences.of(targets, device))

    @property
    def tokens(self) -> int:
        return self.target.layout.total


def cut_by_tokens(widths: np.ndarray, tokens: int) -> list[slice]:
    """Cut rising `widths` into runs that pad to at most `tokens`; a wider sentence goes alone."""
    cuts, start = [], 0
    while start < len(widths):
        ahead = widths[start : start + tokens // max(int(widths[start]), 1)]
        size = max(1, int((ahead * np.arange(1, len(ahead) + 1) <= tokens).sum()))
        cuts.append(slice(start, start + size))
        start += size
    return cuts


class Batches:
    """Pairs of like length share a batch. Every epoch has as many batches, in another order."""

    def __init__(self, pairs: TokenPairs, tokens: int, max_length: int | None = None) -> None:
        self.pairs = pairs
        self._widths = np.maximum(pairs.source.lengths, pairs.target.lengths)
        rising = np.sort(self._widths)
        self.kept = len(pairs) if max_length is None else int((rising <= max_length).sum())
        self._cuts = cut_by_tokens(rising[: self.kept], tokens)

    def __len__(self) -> int:
        return len(self._cuts)

    def epoch(self, seed: int, number: int) -> list[np.ndarray]:
        generator = np.random.default_rng([seed, number])
        order = generator.permutation(np.arange(len(self._widths), dtype=np.uint32))
        order = order[np.argsort(self._widths[order], kind="stable")]
        return [order[self._cuts[index]] for index in generator.permutation(len(self))]

    def tokens(self, indices: np.ndarray) -> int:
        return int(self.pairs.target.lengths[indices].sum())

    def size(self, indices: np.ndarray) -> int:
        """What the memory of a pass over these pairs grows with."""
        return int(self._widths[indices].sum())

    def load(self, indices: np.ndarray, device: torch.device) -> Batch:
        sources, targets = self.pairs.source, self.pairs.target
        return Batch.of(sources.sentences(indices), targets.sentences(indices), device)
