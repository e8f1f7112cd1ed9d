"""The one beam search."""

import math
from functools import cache

import torch
from torch import Tensor
from torch.nn.utils import parametrize

from gec_study.decoding.noise import Noise
from gec_study.models.interface import Searchable, follow_beams
from gec_study.models.interface import length_cap as length_cap
from gec_study.models.sentences import Sentences, upload
from gec_study.models.subwords import END, MASK, PAD, START

NEVER_WRITTEN = [PAD, START, MASK]


def beam_search(
    model: Searchable,
    source: Sentences,
    beams: int,
    noise: Noise | None = None,
    length_penalty: float = 1.0,
) -> list[list[int]]:
    """Each sentence's best output, without its end mark."""
    found = n_best_search(model, source, beams, 1, noise, length_penalty)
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
) -> list[list[tuple[list[int], float]]]:
    """Each sentence's `count` best outputs, with their scores: log p / length ** `length_penalty`.

    A sentence is done when that many finished outputs score at least as much as every live one.
    `noise` is added at each step to every (beam, piece) score, where it stays.
    """
    device = source.layout.device
    lengths = length_cap(source.layout.lengths) + model.search_lengths.spare
    caps, steps, first_cap = upload(lengths, device), int(lengths.max()), int(lengths.min())
    decoding = model.begin(source, beams, steps)
    outputs = torch.full((len(source), count, steps), PAD, device=device)
    best = torch.full((len(source), count), -torch.inf, device=device)
    closed = torch.tensor([*NEVER_WRITTEN, END], device=device)

    # These have a row for each sentence still in the batch.
    rows = torch.arange(len(source), device=device)
    live = torch.ones_like(rows, dtype=torch.bool)
    written = torch.full((len(source), beams, 1), START, device=device)
    scores = torch.full((len(source), beams), -torch.inf, device=device)
    scores[:, 0] = 0

    for length in range(1, steps + 1):
        gains = decoding.step(written[:, :, -1]).float()
        torch.log_softmax(gains, dim=-1, out=gains)
        if noise:
            noise.add_to(gains)
        endings, enders = (gains[:, :, END] + scores).topk(count, dim=1)
        scores, parents, pieces = best_candidates(gains.index_fill_(2, closed, -torch.inf), scores)
        if length >= first_cap:
            scores = scores.masked_fill((caps <= length)[:, None], -torch.inf)

        # An output may end only if its end mark is among the step's best candidates.
        divisor = length**length_penalty
        if length > 1:
            ended = live[:, None] & (endings >= scores[:, -1:])
            pool = torch.cat([best[rows], (endings / divisor).where(ended, -torch.inf)], dim=1)
            pool, ranks = pool.sort(dim=1, descending=True, stable=True)
            new = written.take_along_dim(enders[:, :, None], dim=1)[:, :, 1:]
            texts = torch.cat([outputs[rows, :, : length - 1], new], dim=1)
            outputs[rows, :, : length - 1] = texts.take_along_dim(ranks[:, :count, None], dim=1)
            best[rows] = pool[:, :count]
        live &= scores[:, 0] / divisor > best[rows, -1]

        written = torch.cat([follow_beams(written, parents), pieces[:, :, None]], dim=2)
        decoding.follow(parents)

        # Dropping sentences copies the caches, so it waits until that pays.
        kept = live.nonzero()[:, 0]
        if len(kept) == 0:
            break
        if len(kept) <= 0.75 * len(live):
            decoding.keep(kept)
            rows, live, caps = rows[kept], live[kept], caps[kept]
            written, scores = written[kept], scores[kept]

    return [
        [
            ([piece for piece in output if piece != PAD], score)
            for output, score in zip(*sentence, strict=True)
            if score > -math.inf
        ]
        for sentence in zip(outputs.tolist(), best.tolist(), strict=True)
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
