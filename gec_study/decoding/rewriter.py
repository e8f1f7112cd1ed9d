"""From tokenised sentences to tokenised sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch

from gec_study.decoding.beam_search import beam_search
from gec_study.decoding.drafts import draft_search
from gec_study.decoding.ensemble import Ensemble
from gec_study.decoding.noise import Noise
from gec_study.models import checkpoint
from gec_study.models.devices import autocast, cast_for_search, working_precision
from gec_study.models.interface import Searchable
from gec_study.models.pieces import Cut, Pieces
from gec_study.models.sentences import Sentences
from gec_study.training.batching import cut_by_tokens
from gec_study.training.passes import too_little_memory

# Source pieces times beams in a batch. Fixed, because the noise is drawn a batch at a time.
BATCH_TOKENS = {"cpu": 12_000, "cuda": 64_000}
# A larger batch fills the processor anyway, and rejected drafts would only add to its work.
MOST_SENTENCES_BY_DRAFT = 4


@dataclass(frozen=True)
class Rewriter:
    model: Searchable
    subwords: Pieces
    device: torch.device

    @classmethod
    def load(cls, checkpoints: Sequence[Path], device: torch.device) -> Self:
        networks, subwords = zip(*(checkpoint.load(c, device) for c in checkpoints), strict=True)
        model: Searchable = networks[0] if len(networks) == 1 else Ensemble(networks)
        for network in networks:
            cast_for_search(network, working_precision(device, model.overflows_float16))
        return cls(model, subwords[0], device)

    def rewrite(
        self,
        lines: Sequence[str],
        beams: int,
        noise: float = 0.0,
        seed: int = 0,
        cut: Cut | None = None,
    ) -> list[str]:
        """One output for each line, in the same order.

        `cut` tokenises the new words of a model that writes ordinary text. By default spaCy's
        English rules do.
        """
        sources = self.subwords.encode(lines)
        order = sorted((i for i, line in enumerate(lines) if line), key=lambda i: len(sources[i]))
        widths = np.array([len(sources[index]) for index in order])
        draws = Noise(noise, seed, self.device) if noise else None
        outputs = list(lines)
        with autocast(self.device, working_precision(self.device, self.model.overflows_float16)):
            for batch in cut_by_tokens(widths, BATCH_TOKENS[self.device.type] // beams):
                found = self._search([sources[index] for index in order[batch]], beams, draws)
                for index, pieces in zip(order[batch], found, strict=True):
                    outputs[index] = self.subwords.rewritten(lines[index], pieces, cut)
        return outputs

    def _search(self, sources: list[list[int]], beams: int, noise: Noise | None) -> list[list[int]]:
        few = len(sources) <= MOST_SENTENCES_BY_DRAFT
        try:
            if few and beams == 1 and not noise and self.model.reads_drafts:
                return [draft_search(self.model, source, self.device) for source in sources]
            return beam_search(self.model, Sentences.of(sources, self.device), beams, noise)
        except torch.OutOfMemoryError:
            if len(sources) == 1:
                raise too_little_memory("one sentence at a time") from None
        halves = sources[: len(sources) // 2], sources[len(sources) // 2 :]
        return [output for half in halves for output in self._search(half, beams, noise)]
