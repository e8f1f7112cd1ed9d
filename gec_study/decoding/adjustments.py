"""Rules that change a model's logits before the beam search reads them."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from gec_study.decoding.beams import NEVER_WRITTEN
from gec_study.decoding.search_settings import Sampling
from gec_study.models.interface import Decoding, Drafting, Searchable
from gec_study.models.sentences import Sentences
from gec_study.models.subwords import END, PAD, START

# Far below any real logit, and finite, so that a sentence at its length cap can still end.
UNCHOSEN = -1e4


class Adjustment(Protocol):
    def __call__(self, logits: Tensor, last: Tensor, source: Tensor) -> Tensor:
        """`logits` follow each beam's `last` token. `source` is padded, and starts with START."""


@dataclass(frozen=True)
class EditBias:
    """Lowers the logit of each token that follows the last written token in the source.

    Such a token goes on copying, so the bias counts once where an edit starts, and not within it.
    """

    bias: float

    def __call__(self, logits: Tensor, last: Tensor, source: Tensor) -> Tensor:
        follows = source[:, None, :-1] == last[:, :, None]
        copies = source[:, None, 1:].where(follows, PAD)
        return logits.scatter_(2, copies, logits.gather(2, copies) - self.bias * (copies != PAD))


@dataclass(frozen=True)
class Draw:
    """Leaves one token for a search with one beam to take."""

    sampling: Sampling
    generator: torch.Generator

    def __call__(self, logits: Tensor, last: Tensor, source: Tensor) -> Tensor:
        logits[:, :, NEVER_WRITTEN] = -torch.inf
        logits[:, :, END].masked_fill_(last == START, -torch.inf)  # no output is empty
        scores, tokens = logits, None
        if (top_k := self.sampling.top_k) is not None:
            scores, tokens = logits.topk(min(top_k, logits.shape[2]))
        totals = (scores / self.sampling.temperature).softmax(dim=2).cumsum(dim=2)
        drawn = torch.rand((*last.shape, 1), generator=self.generator, device=logits.device)
        chosen = (totals <= drawn * totals[:, :, -1:]).sum(dim=2, keepdim=True)
        chosen = chosen.clamp(max=totals.shape[2] - 1)
        chosen = chosen if tokens is None else tokens.gather(2, chosen)
        return logits.fill_(UNCHOSEN).scatter_(2, chosen, 0.0)


class Adjusted:
    """A model whose steps give adjusted logits."""

    autoregressive, reads_drafts, has_fixed_steps = True, False, False

    def __init__(self, model: Searchable, adjust: Adjustment) -> None:
        self._model, self._adjust = model, adjust
        self.overflows_float16, self.search_lengths = model.overflows_float16, model.search_lengths

    def begin(self, source: Sentences, beams: int, steps: int) -> Decoding:
        started = torch.nn.functional.pad(source.padded, (1, 0), value=START)
        return AdjustedDecoding(self._model.begin(source, beams, steps), self._adjust, started)

    def begin_drafts(self, source: Sentences, steps: int) -> Drafting:
        raise NotImplementedError

    def decodes_by_rows(self, steps: int) -> bool:
        return False


class AdjustedDecoding:
    def __init__(self, decoding: Decoding, adjust: Adjustment, source: Tensor) -> None:
        self._decoding, self._adjust, self._source = decoding, adjust, source
        self.drops_at_no_cost = getattr(decoding, "drops_at_no_cost", False)

    def step(self, tokens: Tensor) -> Tensor:
        return self._adjust(self._decoding.step(tokens).float(), tokens, self._source)

    def follow(self, parents: Tensor) -> None:
        self._decoding.follow(parents)

    def keep(self, sentences: Tensor) -> None:
        self._decoding.keep(sentences)
        self._source = self._source[sentences]
