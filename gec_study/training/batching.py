"""Batches by token count."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np
import torch

from gec_study.errors import GecStudyError
from gec_study.models.pieces import Pieces
from gec_study.models.sentences import Ids, Sentences, upload
from gec_study.models.subwords import MASK
from gec_study.training.recipe import Recipe
from gec_study.training.token_pairs import TokenPairs


def _no_model(step: object) -> Any:
    raise GecStudyError("A frozen model is loaded only in a training.")


@dataclass(frozen=True)
class Batch:
    """Training pairs as token ids, and what an objective may need beyond them."""

    source: Sentences
    target: Sentences
    # It has `encode(sentences)` and `decode(ids)`.
    tokenizer: Any = None
    # `frozen(step)` is the trained network of a Train step among the objective's settings.
    frozen: Callable[[Any], Any] = _no_model
    # The weight of each of `target.tokens` in the loss. None if all are 1.
    weights: torch.Tensor | None = None
    # Both sides as they were given, so that aligning them does not wait for a GPU.
    _on_host: tuple[Sequence[Ids], Sequence[Ids]] | None = None

    @classmethod
    def of(cls, sources: Sequence[Ids], targets: Sequence[Ids], device: torch.device) -> Self:
        source, target = Sentences.of(sources, device), Sentences.of(targets, device)
        return cls(source, target, _on_host=(sources, targets))

    @property
    def tokens(self) -> int:
        return self.target.layout.total

    @property
    def edited(self) -> torch.Tensor:
        """For each of `target.tokens`, whether it is new, or follows a deleted source token."""
        sides = self._on_host or (self.source.lists(), self.target.lists())
        sources, targets = ([np.asarray(ids).tolist() for ids in side] for side in sides)
        rows = map((self.tokenizer or Pieces).edited, sources, targets)
        return upload(np.fromiter(chain.from_iterable(rows), bool), self.target.layout.device)

    def with_target(self, targets: Sequence[Ids]) -> Self:
        """The same sources with further targets, each of which ends with END. It has no weights."""
        target = Sentences.of(targets, self.source.layout.device)
        return replace(self, target=target, weights=None, _on_host=None)

    def for_training(self, recipe: Recipe) -> Self:
        """With the recipe's token weights and source dropout. Special tokens are never dropped."""
        source, weights = self.source, self.weights
        if recipe.edit_weight != 1:
            weights = torch.where(self.edited, float(recipe.edit_weight), 1.0)
        if recipe.source_dropout:
            drawn = torch.rand_like(source.tokens, dtype=torch.float32) < recipe.source_dropout
            tokens = source.tokens.masked_fill(drawn & (source.tokens > MASK), MASK)
            source = Sentences(tokens, source.layout)
        return replace(self, source=source, weights=weights)


MakeBatch = Callable[[Sequence[Ids], Sequence[Ids], torch.device], Batch]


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

    def __init__(
        self,
        pairs: TokenPairs,
        tokens: int,
        max_length: int | None = None,
        make: MakeBatch = Batch.of,
    ) -> None:
        self.pairs, self._make = pairs, make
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
        return self._make(sources.sentences(indices), targets.sentences(indices), device)
