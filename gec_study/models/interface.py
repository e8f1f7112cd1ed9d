"""What training and search ask of a network."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from gec_study.errors import GecStudyError
from gec_study.models.sentences import Layout, Sentences

Lengths = TypeVar("Lengths", int, np.ndarray)

ITERATIONS = 10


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
    """The most pieces that an output may have, counting END tokens on both sides."""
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
    """A network, or an ensemble of them. `Network` and `Seq2Seq` describe its members."""

    autoregressive: bool
    reads_drafts: bool
    has_fixed_steps: bool
    overflows_float16: bool
    search_lengths: SearchLengths

    def begin(self, source: Sentences, beams: int, steps: int) -> Decoding: ...

    def begin_drafts(self, source: Sentences, steps: int) -> Drafting: ...

    def decodes_by_rows(self, steps: int) -> bool: ...


class Network(nn.Module):
    """A network without a decoder, such as a tagger. Define `search`."""

    autoregressive = False
    is_decoder_only = False
    overflows_float16 = False
    search_lengths = SearchLengths()

    def search(self, source: Sentences, beams: int) -> list[list[int]]:
        """Each sentence's output ids, without END.

        It may also take, by name, those settings of `Decode` that its architecture lists.
        """
        raise NotImplementedError

    def target_logits(self, source: Sentences, target: Sentences) -> Tensor:
        """A row for each of `target.tokens`. With this, `CrossEntropy` can train it."""
        raise NotImplementedError

    def ensemble_with(self, others: Sequence[Any]) -> "Network":
        """For a network without a decoder, whose architecture sets `forms_ensembles`."""
        raise NotImplementedError

    def export(self, checkpoint: Path, folder: Path) -> None:
        """Write its checkpoint as a folder that transformers loads."""
        raise GecStudyError(
            "Only a pretrained model can be exported for transformers, and this model was "
            "trained from nothing. Use it through `gec-study correct` or MLflow."
        )

    def never_pads(self, device: torch.device, precision: torch.dtype) -> bool:
        """Whether short and long sentences can share a pass at no cost."""
        return False

    def fuse(self) -> None:
        """Compile what pays in a long training on a GPU."""


class Seq2Seq(Network, ABC):
    """A network with a decoder. Define `encode`, `decode` and `logits`; the rest are optional."""

    # False for a network whose decoder sees later tokens. It then needs `search`.
    autoregressive = True
    reads_drafts = False
    # Whether it has `begin_fixed`, whose steps all have one shape, as a CUDA graph needs.
    has_fixed_steps = False

    @abstractmethod
    def encode(self, source: Sentences) -> Any:
        """Whatever the decoder needs of the source: its memory."""

    @abstractmethod
    def decode(self, memory: Any, inputs: Sentences) -> Tensor:
        """A row of features for each token, none of which depends on later inputs."""

    @abstractmethod
    def logits(self, features: Tensor) -> Tensor:
        """A row of scores over the vocabulary for each row of features."""

    def target_logits(self, source: Sentences, target: Sentences) -> Tensor:
        return self.logits(self.decode(self.encode(source), target.shifted()))

    def begin(self, source: Sentences, beams: int, steps: int) -> Decoding:
        """Start decoding for at most `steps` steps. Override it to keep a cache between them."""
        return UncachedDecoding(self, source, beams)

    def decodes_by_rows(self, steps: int) -> bool:
        """Whether one `begin_drafts` serves all sentences of a batch, through `read_rows`."""
        return False

    def begin_drafts(self, source: Sentences, steps: int) -> Drafting:
        """For a network that sets `reads_drafts`."""
        raise NotImplementedError

    def fill(self, memory: Any, inputs: Sentences, rows: Tensor, layout: Layout) -> Tensor:
        """Features at `rows`, which `layout` counts by sentence, with all of `inputs` in view."""
        raise NotImplementedError


class UncachedDecoding:
    """Decodes all that has been written again at each step, which any network can do."""

    def __init__(self, network: Seq2Seq, source: Sentences, beams: int) -> None:
        self._network, self._device = network, source.layout.device
        self._sources = np.split(source.tokens.cpu().numpy(), source.layout.lengths.cumsum()[:-1])
        self._written = source.tokens.new_empty((len(source), beams, 0))
        self._encode()

    def step(self, tokens: Tensor) -> Tensor:
        self._written = torch.cat([self._written, tokens[:, :, None]], dim=2)
        length = self._written.shape[2]
        layout = Layout(np.full(tokens.numel(), length), self._device)
        features = self._network.decode(self._memory, Sentences(self._written.flatten(), layout))
        last = features[length - 1 :: length].contiguous()
        return self._network.logits(last).unflatten(0, tokens.shape)

    def follow(self, parents: Tensor) -> None:
        self._written = follow_beams(self._written, parents)

    def keep(self, sentences: Tensor) -> None:
        self._sources = [self._sources[index] for index in sentences.tolist()]
        self._written = self._written[sentences]
        self._encode()

    def _encode(self) -> None:
        """Once for each beam, since only the network knows the form of its memory."""
        repeated = [source for source in self._sources for _ in range(self._written.shape[1])]
        self._memory = self._network.encode(Sentences.of(repeated, self._device))


def follow_beams(state: Tensor, parents: Tensor) -> Tensor:
    """Reorder a (sentences, beams, ...) tensor as `Decoding.follow` asks."""
    sentences, beams = parents.shape
    first_beams = torch.arange(sentences, device=parents.device)[:, None] * beams
    rows = (parents + first_beams).flatten()
    return state.flatten(0, 1).index_select(0, rows).unflatten(0, (sentences, beams))
