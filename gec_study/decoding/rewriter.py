"""From tokenised sentences to tokenised sentences."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import torch

from gec_study.decoding.adjustments import Adjusted, Draw, EditBias
from gec_study.decoding.beam_search import best_of, n_best_search
from gec_study.decoding.beams import NBest
from gec_study.decoding.drafts import draft_search, drafts_are_faster
from gec_study.decoding.ensemble import Ensemble
from gec_study.decoding.graph_search import graph_search, graphs_are_on
from gec_study.decoding.likelihood import sentence_log_probs
from gec_study.decoding.memory import within_memory
from gec_study.decoding.noise import Noise
from gec_study.decoding.search_settings import Sampling
from gec_study.models import checkpoint
from gec_study.models.devices import autocast, prepare_for_search, working_precision
from gec_study.models.interface import Searchable
from gec_study.models.pieces import Cut, Pieces
from gec_study.models.sentences import Sentences
from gec_study.training.batching import cut_by_tokens

# Source pieces times beams in a batch. Fixed, because the noise is drawn a batch at a time.
BATCH_TOKENS = {"cpu": 12_000, "cuda": 64_000}

Found = TypeVar("Found")
Search = Callable[[list[list[int]]], list[Found]]


@dataclass(frozen=True)
class Rewriter:
    model: Searchable
    subwords: Pieces
    device: torch.device

    @classmethod
    def load(cls, checkpoints: Sequence[Path], device: torch.device) -> Self:
        networks, subwords = zip(*(checkpoint.load(c, device) for c in checkpoints), strict=True)
        model, *others = networks
        if others:
            model = Ensemble(networks) if model.autoregressive else model.ensemble_with(others)
        for network in networks:
            prepare_for_search(network, working_precision(device, model.overflows_float16))
        return cls(model, subwords[0], device)

    @property
    def networks(self) -> Sequence[Any]:
        return self.model.members if isinstance(self.model, Ensemble) else [self.model]

    def with_edit_bias(self, bias: float) -> Self:
        """A network with a search of its own takes the bias as an option of that."""
        if not bias or not self.model.autoregressive:
            return self
        return replace(self, model=Adjusted(self.model, EditBias(bias)))

    def warm_up(self) -> None:
        """The first search compiles kernels, packs weights and starts the GPU's libraries."""
        source = Sentences.of(self.subwords.encode(["a"]), self.device)
        with self._autocast(), torch.inference_mode():
            if not self.model.autoregressive:
                self._own_search(source, 1, {"iterations": 1})
            else:
                self.model.begin(source, 1, 2).step(source.tokens.new_full((1, 1), source.START))

    def rewrite(
        self,
        lines: Sequence[str],
        beams: int,
        noise: float = 0.0,
        seed: int = 0,
        cut: Cut | None = None,
        length_penalty: float = 1.0,
        **options: float,
    ) -> list[str]:
        """One output for each line, in the same order.

        `cut` tokenises the new words of a model that writes ordinary text. By default spaCy's
        English rules do. `options` are for a network's own search.
        """
        draws = Noise(noise, seed, self.device) if noise else None

        def search(sources: list[list[int]]) -> list[list[int]]:
            if not self.model.autoregressive:
                return self._own_search(Sentences.of(sources, self.device), beams, options)
            if beams == 1 and not noise and drafts_are_faster(self.model, sources):
                return draft_search(self.model, sources, self.device)
            return best_of(self._by_beams(sources, beams, 1, draws, length_penalty))

        outputs = list(lines)
        for index, pieces in self._in_batches(lines, beams, search):
            outputs[index] = self.subwords.rewritten(lines[index], pieces, cut)
        return outputs

    def sample(self, lines: Sequence[str], sampling: Sampling, seed: int) -> list[str]:
        draw = Draw(sampling, torch.Generator(self.device).manual_seed(seed))
        return replace(self, model=Adjusted(self.model, draw)).rewrite(lines, 1)

    def n_best(
        self,
        lines: Sequence[str],
        beams: int,
        count: int,
        cut: Cut | None = None,
        length_penalty: float = 1.0,
    ) -> list[dict[str, float]]:
        """For each line, up to `count` distinct outputs with their scores, the best first."""

        def search(sources: list[list[int]]) -> list[NBest]:
            return self._by_beams(sources, beams, count, None, length_penalty)

        lists: list[dict[str, float]] = [{} for _ in lines]
        for index, found in self._in_batches(lines, beams, search):
            for pieces, score in found:
                lists[index].setdefault(self.subwords.rewritten(lines[index], pieces, cut), score)
        return [found or {line: 0.0} for line, found in zip(lines, lists, strict=True)]

    def log_probs(self, sources: list[str], outputs: list[str]) -> list[float]:
        """log p(output | source) for each pair."""
        encoded = self.subwords.encode(sources), self.subwords.encode(outputs)
        with self._autocast():
            return sentence_log_probs(self.networks, *encoded, len(self.subwords), self.device)

    @torch.inference_mode()
    def _own_search(
        self, source: Sentences, beams: int, options: dict[str, float]
    ) -> list[list[int]]:
        search = self.networks[0].search
        taken = inspect.signature(search).parameters
        return search(source, beams, **{n: value for n, value in options.items() if n in taken})

    def _by_beams(
        self, sources: list[list[int]], beams: int, count: int, noise: Noise | None, penalty: float
    ) -> list[NBest]:
        batch = Sentences.of(sources, self.device)
        if graphs_are_on(self.device) and self.model.has_fixed_steps:
            return graph_search(self.model, batch, beams, count, noise, penalty)
        return n_best_search(self.model, batch, beams, count, noise, penalty)

    def _autocast(self) -> torch.autocast:
        return autocast(self.device, working_precision(self.device, self.model.overflows_float16))

    def _in_batches(
        self, lines: Sequence[str], beams: int, search: Search[Found]
    ) -> Iterator[tuple[int, Found]]:
        """The index of each line, unless empty or too long, and what `search` finds for it."""
        sources = self.subwords.encode(lines)
        overhead, spare, longest = self.model.search_lengths
        taken = (i for i, line in enumerate(lines) if line and len(sources[i]) <= longest)
        order = sorted(taken, key=lambda i: len(sources[i]))
        widths = np.array([len(sources[index]) + overhead + spare for index in order])
        with self._autocast():
            for batch in cut_by_tokens(widths, BATCH_TOKENS[self.device.type] // beams):
                found = within_memory(search, [sources[index] for index in order[batch]])
                yield from zip(order[batch], found, strict=True)
