"""Greedy search that offers the source as a draft: aggressive decoding (Sun et al. 2021).

One pass checks a whole draft. Every piece that is kept is the model's own first choice after the
pieces before it, so the output is greedy search's whatever the draft was.
"""

import torch

from gec_study.decoding.beam_search import NEVER_WRITTEN, length_cap
from gec_study.models.interface import Searchable
from gec_study.models.sentences import Sentences
from gec_study.models.subwords import END, START

# How far an edit is taken to have moved the text, back or ahead.
BEHIND, AHEAD = 3, 12


@torch.inference_mode()
def draft_search(
    model: Searchable, source: list[int], device: torch.device, longest_draft: int = 32
) -> list[int]:
    """`source` has its end mark, and the output has none."""
    cap = length_cap(len(source)) + model.search_lengths.spare
    drafting = model.begin_drafts(Sentences.of([source], device), cap)
    closed = torch.tensor(NEVER_WRITTEN, device=device)
    written, cursor, in_step = [START], 0, True
    while len(written) < cap:
        room = min(longest_draft, cap - len(written) - 1)
        draft = source[cursor:-1][:room] if in_step else []
        tokens = torch.tensor([written[-1], *draft], device=device)
        logits = drafting.read(tokens, len(written) - 1).index_fill_(1, closed, -torch.inf)
        if len(written) == 1:
            logits[0, END] = -torch.inf
        for piece, drafted in zip(logits.argmax(dim=1).tolist(), [*draft, None], strict=True):
            if piece == END:
                return written[1:]
            written.append(piece)
            if piece != drafted:
                break
            cursor += 1
        meeting = _meeting(source, cursor, written)
        in_step = meeting is not None
        cursor = cursor if meeting is None else meeting + 1
    return written[1:]


def _meeting(source: list[int], cursor: int, written: list[int]) -> int | None:
    """Where near `cursor` the source has the last piece written, best with the one before it."""
    near = range(max(cursor - BEHIND, 0), min(cursor + AHEAD, len(source)))
    return min(
        (place for place in near if source[place] == written[-1]),
        key=lambda place: (source[place - 1] != written[-2], place < cursor, abs(place - cursor)),
        default=None,
    )
