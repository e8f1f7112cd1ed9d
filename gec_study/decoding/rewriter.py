"""From tokenised sentences to tokenised sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import Self

import numpy as np
import torch

from gec_study.decoding.beam_search import beam_search
from gec_study.decoding.ensemble import Ensemble
from gec_study.models import checkpoint
from gec_study.models.devices import autocast
from gec_study.models.interface import Searchable
from gec_study.models.subwords import UNKNOWN_TEXT, Subwords
from gec_study.training.batching import cut_by_tokens, pad

# Source pieces times beams in a batch. Fixed, because the noise is drawn a batch at a time.
BATCH_TOKENS = {"cpu": 12_000, "cuda": 64_000}


@dataclass(frozen=True)
class Rewriter:
    model: Searchable
    subwords: Subwords
    device: torch.device

    @classmethod
    def load(cls, checkpoints: Sequence[Path], device: torch.device) -> Self:
        networks, subwords = zip(*(checkpoint.load(c, device) for c in checkpoints), strict=True)
        return cls(networks[0] if len(networks) == 1 else Ensemble(networks), subwords[0], device)

    def rewrite(
        self, lines: Sequence[str], beams: int, noise: float = 0.0, seed: int = 0
    ) -> list[str]:
        """One output for each line, in the same order."""
        sources = self.subwords.encode(lines)
        order = sorted((i for i, line in enumerate(lines) if line), key=lambda i: len(sources[i]))
        widths = np.array([len(sources[index]) for index in order])
        generator = torch.Generator(self.device).manual_seed(seed)
        outputs = list(lines)
        for cut in cut_by_tokens(widths, BATCH_TOKENS[self.device.type] // beams):
            source = pad([sources[index] for index in order[cut]]).to(self.device)
            with autocast(self.device):
                found = beam_search(self.model, source, beams, noise, generator)
            for index, pieces in zip(order[cut], found, strict=True):
                output = self.subwords.decode(pieces)
                outputs[index] = keep_unspellable(lines[index], output, self.subwords)
        return outputs


def keep_unspellable(source: str, output: str, subwords: Subwords) -> str:
    """Undo each change that touches a token with a character outside the vocabulary."""
    if UNKNOWN_TEXT not in output and subwords.can_spell(source):
        return output
    before, after = source.split(), output.split()
    as_seen = [subwords.decode(pieces) for pieces in subwords.encode(before)]
    tokens = []
    for change, i, j, k, m in SequenceMatcher(None, as_seen, after, autojunk=False).get_opcodes():
        lost = not all(map(subwords.can_spell, before[i:j])) or UNKNOWN_TEXT in "".join(after[k:m])
        tokens += before[i:j] if change == "equal" or lost else after[k:m]
    return " ".join(tokens)
