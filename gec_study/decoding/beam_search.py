"""The one beam search."""

import torch
from torch import Tensor
from torch.nn.utils import parametrize

from gec_study.models.interface import Searchable, follow_beams
from gec_study.models.subwords import END, MASK, PAD, START

NEVER_WRITTEN = [PAD, START, MASK]


def length_cap(source_lengths: Tensor) -> Tensor:
    """The most pieces that an output may have, counting end marks on both sides."""
    return source_lengths * 3 // 2 + 10


@torch.inference_mode()
@parametrize.cached()
def beam_search(
    model: Searchable,
    source: Tensor,
    beams: int,
    noise: float = 0.0,
    generator: torch.Generator | None = None,
) -> list[list[int]]:
    """Each sentence's best output by score per piece, without its end mark.

    A sentence is done when its best finished output scores at least as much per piece as every
    live one. `noise` is β: each step adds β·U[0, 1) to every (beam, piece) score, where it stays.
    """
    device = source.device
    caps = length_cap((source != PAD).sum(dim=1))
    steps, first_cap = int(caps.max()), int(caps.min())
    decoding = model.begin(source, beams, steps)
    outputs = torch.full((len(source), steps), PAD, device=device)

    # These have a row for each sentence still in the batch.
    rows = torch.arange(len(source), device=device)
    best = torch.full((len(source),), -torch.inf, device=device)
    live = torch.ones_like(best, dtype=torch.bool)
    written = torch.full((len(source), beams, 1), START, device=device)
    scores = torch.full((len(source), beams), -torch.inf, device=device)
    scores[:, 0] = 0

    for length in range(1, steps + 1):
        totals = decoding.step(written[:, :, -1]).log_softmax(dim=-1, dtype=torch.float32)
        totals += scores[:, :, None]
        if noise:
            totals.add_(torch.rand(totals.shape, generator=generator, device=device), alpha=noise)
        ending, ender = totals[:, :, END].max(dim=1)
        totals[:, :, [*NEVER_WRITTEN, END]] = -torch.inf
        scores, choices = totals.flatten(1).topk(beams, dim=1)
        if length >= first_cap:
            scores = scores.masked_fill((caps <= length)[:, None], -torch.inf)

        # An output may end only if its end mark is among the step's best candidates.
        if length > 1:
            ended = (live & (ending >= scores[:, -1]) & (ending / length > best)).nonzero()[:, 0]
            best[ended] = ending[ended] / length
            outputs[rows[ended], : length - 1] = written[ended, ender[ended], 1:]
        live &= scores[:, 0] / length > best

        parents, pieces = choices // totals.shape[-1], choices % totals.shape[-1]
        written = torch.cat([follow_beams(written, parents), pieces[:, :, None]], dim=2)
        decoding.follow(parents)

        # Dropping sentences copies the caches, so it waits until that pays.
        kept = live.nonzero()[:, 0]
        if len(kept) == 0:
            break
        if len(kept) <= 0.75 * len(live):
            decoding.keep(kept)
            rows, best, live, caps = rows[kept], best[kept], live[kept], caps[kept]
            written, scores = written[kept], scores[kept]

    return [[piece for piece in output if piece != PAD] for output in outputs.tolist()]
