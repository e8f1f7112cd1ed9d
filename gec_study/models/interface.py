"""What training and search ask of a network."""

import sys
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from gec_study.models.sentences import Layout, Sentences

Lengths = TypeVar("Lengths", int, np.ndarray)


class Decoding(Protocol):
    """Stepwise decoding of several sentences, each with the same number of beams."""

    def step(self, tokens: Tensor) -> Tensor:
        """Feed (sentences, beams) tokens; give (sentences, beams, vocabulary) logits."""

    def follow(self, parents: Tensor) -> None:
        """Let beam `k` of sentence `s` continue that sentence's beam `parents[s, k]`."""

    def keep(self, sentences: Tensor) -> None:
        """Go on with these sentences only."""


class Drafting(Protocol):
    """Decoding of one sentence, several positions at a time."""

    def read(self, tokens: Tensor, start: int) -> Tensor:
        """Forget what was read from `start` on; give the logits that follow each of `tokens`."""


def length_cap(source_lengths: Lengths) -> Lengths:
    """The most pieces that an output may have, counting end marks on both sides."""
    return source_lengths * 3 // 2 + 10


class SearchLengths(NamedTuple):
    """What search must allow for, in pieces."""

    # Added to each source's length when batches are filled.
    overhead: int = 0
    # Added to `length_cap`.
    spare: int = 0
    # A longer source is left as it is.
    longest_source: int = sys.maxsize


class Searchable(Protocol):
    """A network, or an ensemble of them."""

    reads_drafts: bool
    overflows_float16: bool
    search_lengths: SearchLengths

    def begin(self, source: Sentences, beams: int, steps: int) -> Decoding: ...

    def begin_drafts(self, source: Sentences, steps: int) -> Drafting: ...


class Seq2Seq(nn.Module, ABC):
    """The abstract methods make a model. The rest are optional."""

    reads_drafts = False
    overflows_float16 = False
    search_lengths = SearchLengths()

    @abstractmethod
    def encode(self, source: Sentences) -> Any:
        """Whatever the decoder needs of the source: its memory."""

    @abstractmethod
    def decode(self, memory: Any, inputs: Sentences) -> Tensor:
        """A row of features for each token, none of which depends on later inputs."""

    @abstractmethod
    def logits(self, features: Tensor) -> Tensor: ...

    @abstractmethod
    def begin(self, source: Sentences, beams: int, steps: int) -> Decoding:
        """Start decoding for at most `steps` steps."""

    def begin_drafts(self, source: Sentences, steps: int) -> Drafting:
        """For a network that sets `reads_drafts`."""
        raise NotImplementedError

    def fill(self, memory: Any, inputs: Sentences, rows: Tensor, layout: Layout) -> Tensor:
        """Features at `rows`, which `layout` counts by sentence, with all of `inputs` in view."""
        raise NotImplementedError

    def never_pads(self, device: torch.device, precision: torch.dtype) -> bool:
        """Whether short and long sentences can share a pass at no cost."""
        return False

    def fuse(self) -> None:
        """Compile what pays in a long training on a GPU."""


def follow_beams(state: Tensor, parents: Tensor) -> Tensor:
    """Reorder a (sentences, beams, ...) tensor as `Decoding.follow` asks."""
    sentences, beams = parents.shape
    first_beams = torch.arange(sentences, device=parents.device)[:, None] * beams
    rows = (parents + first_beams).flatten()
    return state.flatten(0, 1).index_select(0, rows).unflatten(0, (sentences, beams))
