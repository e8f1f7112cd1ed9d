"""What training and search ask of a network. Tokens are (sentences, length), right-padded."""

from abc import ABC, abstractmethod
from typing import Any, Protocol

import torch
from torch import Tensor, nn


class Decoding(Protocol):
    """Stepwise decoding of several sentences, each with the same number of beams."""

    def step(self, tokens: Tensor) -> Tensor:
        """Feed (sentences, beams) tokens; give (sentences, beams, vocabulary) logits."""

    def follow(self, parents: Tensor) -> None:
        """Let beam `k` of sentence `s` continue that sentence's beam `parents[s, k]`."""

    def keep(self, sentences: Tensor) -> None:
        """Go on with these sentences only."""


class Searchable(Protocol):
    """A network, or an ensemble of them."""

    def begin(self, source: Tensor, beams: int, steps: int) -> Decoding: ...


class Seq2Seq(nn.Module, ABC):
    @abstractmethod
    def encode(self, source: Tensor) -> Any:
        """Whatever the decoder needs of the source: its memory."""

    @abstractmethod
    def decode(self, memory: Any, inputs: Tensor) -> Tensor:
        """Features for each position, none of which depends on later inputs."""

    @abstractmethod
    def logits(self, features: Tensor) -> Tensor: ...

    @abstractmethod
    def begin(self, source: Tensor, beams: int, steps: int) -> Decoding:
        """Start decoding for at most `steps` steps."""

    def fill(self, memory: Any, inputs: Tensor, positions: Tensor) -> Tensor:
        """Features at `positions` (sentences, n), from the same decoder seeing all of `inputs`."""
        raise NotImplementedError


def follow_beams(state: Tensor, parents: Tensor) -> Tensor:
    """Reorder a (sentences, beams, ...) tensor as `Decoding.follow` asks."""
    sentences, beams = parents.shape
    first_beams = torch.arange(sentences, device=parents.device)[:, None] * beams
    rows = (parents + first_beams).flatten()
    return state.flatten(0, 1).index_select(0, rows).unflatten(0, (sentences, beams))
