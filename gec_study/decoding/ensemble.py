"""Several models decoding as one."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from gec_study.models.interface import Decoding, Searchable


class Ensemble:
    """Averages its members' probabilities. They must share a vocabulary."""

    def __init__(self, members: Sequence[Searchable]) -> None:
        self.members = members

    def begin(self, source: Tensor, beams: int, steps: int) -> Decoding:
        return EnsembleDecoding([member.begin(source, beams, steps) for member in self.members])


class EnsembleDecoding:
    def __init__(self, members: list[Decoding]) -> None:
        self.members = members

    def step(self, tokens: Tensor) -> Tensor:
        each = [m.step(tokens).log_softmax(dim=-1, dtype=torch.float32) for m in self.members]
        return torch.stack(each).logsumexp(dim=0) - math.log(len(each))

    def follow(self, parents: Tensor) -> None:
        for member in self.members:
            member.follow(parents)

    def keep(self, sentences: Tensor) -> None:
        for member in self.members:
            member.keep(sentences)
