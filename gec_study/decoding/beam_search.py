"""The one beam search."""

import math
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import parametrize

from gec_study.decoding.noise import Noise
from gec_study.models.interface import Decoding, Searchable, follow_beams
from gec_study.models.interface import length_cap as length_cap
from gec_study.models.kernels import library
from gec_study.models.kernels.logits import best_continuations
from gec_study.models.sentences import Sentences, upload
from gec_study.models.subwords import END, MASK, PAD, START

NEVER_WRITTEN = [PAD, START, MASK]
# A sentence's outputs with their scores, the best first.
NBest = list[tuple[list[int], float]]


def beam_search(
    model: Searchable,
    source: Sentences,
    beams: int,
    noise: Noise | None = None,
    length_penalty: float = 1.0,
) -> list[list[int]]:
    """Each sentence's best output, without its end mark."""
    return best_of(n_best_search(model, source, beams, 1, noise, length_penalty))


def best_of(found: list[NBest]) -> list[list[int]]:
    return [outputs[0][0] if outputs else [] for outputs in found]


@torch.inference_mode()
@parametrize.cached()
def n_best_search(
    model: Searchable,
    source: Sentences,
    beams: int,
    count: int,
    noise: Noise | None = None,
    length_penalty: float = 1.0,
) -> list[NBest]:
    """Each sentence's `count` best outputs, with their scores: log p / length ** `length_penalty`.

    A sentence is done when that many finished outputs score at least as much as every live one.
    `noise` is added at each step to every (beam, piece) score, where it stays.
    """
    search = Search(model, source, beams, count, noise, length_penalty)
    decoding = model.begin(source, beams, search.steps)
    # Dropping sentences copies most caches, so it waits until that pays. The noise that a sentence
    # gets depends on when others are dropped, so with noise that is alike for every cache.
    share = 1.0 if getattr(decoding, "drops_at_no_cost", False) and not noise else 0.75
    for _ in range(search.steps):
        search.advance(decoding)
        kept = search.live.nonzero()[:, 0]
        if len(kept) == 0:
            break
        if len(kept) < len(search.live) and len(kept) <= share * len(search.live):
            decoding.keep(kept)
            search.keep(kept)
    return search.results()


class Search:
    """The beams of a batch. `advance` changes them in place, and reads nothing on the host."""

    def __init__(
        self,
        model: Searchable,
        source: Sentences,
        beams: int,
        count: int,
        noise: Noise | None,
        length_penalty: float,
    ) -> None:
        device, sentences = source.layout.device, len(source)
        lengths = length_cap(source.layout.lengths) + model.search_lengths.spare
        self.steps, self.count, self.noise = int(lengths.max()), count, noise
        divisors = [length**length_penalty for length in range(1, self.steps + 1)]
        self.divisors = upload(np.array(divisors, dtype=np.float32), device)
        self.closed = upload(np.array([*NEVER_WRITTEN, END]), device)
        self.place = torch.zeros(1, dtype=torch.long, device=device)
        self.outputs = torch.full((sentences, count, self.steps), PAD, device=device)
        self.best = self.divisors.new_full((sentences, count), -torch.inf)

        # These have a row for each sentence still in the batch.
        self.rows = torch.arange(sentences, device=device)
        self.live = torch.ones_like(self.rows, dtype=torch.bool)
        self.last_places = upload(lengths - 1, device)
        self.newest = torch.full((sentences, beams), START, device=device)
        self.written = torch.full((sentences, beams, self.steps), PAD, device=device)
        self.scores = self.divisors.new_full((sentences, beams), -torch.inf)
        self.scores[:, 0] = 0

    def advance(self, decoding: Decoding) -> None:
        logits = decoding.step(self.newest.clone()).float()
        endings, scores, parents, pieces = self._continuations(logits)
        extend = self._extend_by_kernel if library.can_take(logits) else self._extend
        extend(endings, scores, parents, pieces)
        decoding.follow(parents)

    def _extend(self, endings: Tensor, scores: Tensor, parents: Tensor, pieces: Tensor) -> None:
        endings, enders = endings.topk(self.count, dim=1)
        scores.masked_fill_((self.last_places <= self.place)[:, None], -torch.inf)

        # An output may end only if its end mark is among the step's best candidates.
        ended = self.live[:, None] & (endings >= scores[:, -1:]) & (self.place > 0)
        divisor = self.divisors[self.place]
        worst_kept = self._keep_best((endings / divisor).where(ended, -torch.inf), enders)
        self.live &= scores[:, 0] / divisor > worst_kept

        self.written.copy_(follow_beams(self.written, parents))
        self.written.index_copy_(2, self.place, pieces[:, :, None])
        self.newest.copy_(pieces)
        self.scores.copy_(scores)
        self.place += 1

    def _extend_by_kernel(self, *candidates: Tensor) -> None:
        library.call(
            "extend_beams",
            *(each.contiguous() for each in candidates),
            *(*self.written.shape, self.count, self.divisors, self.rows, self.last_places),
            *(self.place, self.best, self.outputs, self.live, self.written, self.newest),
            *(self.scores, torch.empty_like(self.written[0])),
        )

    def _continuations(self, logits: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each beam's total if it ends, and the best candidates that go on."""
        if library.can_take(logits):
            search = partial(best_continuations, logits, self.scores, self.closed, END)
            if not self.noise:
                return search()
            return search(torch.from_numpy(self.noise.levels(logits.numel())), self.noise.step)
        gains = torch.log_softmax(logits, dim=-1, out=logits)
        if self.noise:
            self.noise.add_to(gains)
        endings = gains[:, :, END] + self.scores
        return endings, *best_candidates(gains.index_fill_(2, self.closed, -torch.inf), self.scores)

    def _keep_best(self, scores: Tensor, beams: Tensor) -> Tensor:
        """Of the earlier outputs and those that these beams end. Gives the lowest score kept."""
        pool = torch.cat([self.best[self.rows], scores], dim=1)
        pool, ranks = pool.sort(dim=1, descending=True, stable=True)
        new = self.written.take_along_dim(beams[:, :, None], dim=1)
        texts = torch.cat([self.outputs[self.rows], new], dim=1)
        self.outputs.index_copy_(
            0, self.rows, texts.take_along_dim(ranks[:, : self.count, None], 1)
        )
        self.best.index_copy_(0, self.rows, pool[:, : self.count])
        return pool[:, self.count - 1]

    def keep(self, sentences: Tensor) -> None:
        for name in ("rows", "live", "last_places", "newest", "written", "scores"):
            setattr(self, name, getattr(self, name)[sentences])

    def results(self) -> list[NBest]:
        return [
            [
                ([piece for piece in output if piece != PAD], score)
                for output, score in zip(*sentence, strict=True)
                if score > -math.inf
            ]
            for sentence in zip(self.outputs.tolist(), self.best.tolist(), strict=True)
        ]


def best_candidates(gains: Tensor, scores: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The totals, beams and pieces of each sentence's highest `scores + gains`, one for each beam.

    The k highest lie in the k groups with the highest maxima, and a maximum is far cheaper than a
    top-k. A group is every `groups`th piece, so that the maxima are taken along whole vectors.
    """
    sentences, beams, size = gains.shape
    members = _group_size(size)
    groups = size // members
    grouped = gains.view(sentences, beams, members, groups)
    chosen = (grouped.amax(dim=2) + scores[:, :, None]).flatten(1).topk(beams, dim=1).indices
    parents = chosen // groups
    firsts = parents * size + chosen % groups
    places = (firsts[:, :, None] + torch.arange(0, size, groups, device=gains.device)).flatten(1)
    totals = gains.flatten(1).gather(1, places).view(sentences, beams, members)
    totals, ranks = (totals + scores.gather(1, parents)[:, :, None]).flatten(1).topk(beams, dim=1)
    places = places.gather(1, ranks)
    return totals, places // size, places % size


@cache
def _group_size(size: int) -> int:
    return max(n for n in range(1, math.isqrt(size) + 1) if size % n == 0)
