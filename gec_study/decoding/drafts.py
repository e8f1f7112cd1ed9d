"""Greedy search that offers the source as a draft: aggressive decoding (Sun et al. 2021).

One pass checks a whole draft. Every piece that is kept is the model's own first choice after the
pieces before it, so the output is greedy search's whatever the draft was.
"""

from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import parametrize

from gec_study.decoding.beams import NEVER_WRITTEN
from gec_study.models.interface import Drafting, Searchable, length_cap
from gec_study.models.sentences import Sentences
from gec_study.models.subwords import END, START

LONGEST_DRAFT = 48
# This many rows fill the processor, and rejected drafts would only add to its work. So the
# sentences of a batch share them, and their drafts grow as the others finish.
ROWS_IN_A_PASS = 1024
# Where each sentence needs passes of its own, stepwise search of a larger batch is faster.
MOST_SENTENCES_ONE_BY_ONE = 4

# From tokens, their sentences and their positions to the logits that follow them.
Read = Callable[[Tensor, np.ndarray, np.ndarray], Tensor]


def drafts_are_faster(model: Searchable, sources: list[list[int]]) -> bool:
    few = len(sources) <= MOST_SENTENCES_ONE_BY_ONE
    return model.reads_drafts and (few or _share_passes(model, sources))


@torch.inference_mode()
@parametrize.cached()
def draft_search(
    model: Searchable,
    sources: list[list[int]],
    device: torch.device,
    longest_draft: int = LONGEST_DRAFT,
) -> list[list[int]]:
    """The sources have their END tokens, and the outputs have none."""
    outputs = [_Output(source, _cap(model, source)) for source in sources]
    search = partial(_search, device=device, longest_draft=longest_draft)
    if _share_passes(model, sources):
        steps = max(output.cap for output in outputs)
        rows: Any = model.begin_drafts(Sentences.of(sources, device), steps)
        search(outputs, rows.read_rows)
    else:
        for output in outputs:
            drafting = model.begin_drafts(Sentences.of([output.source], device), output.cap)
            search([output], partial(_read_one, drafting))
    return [output.written[1:] for output in outputs]


def _read_one(drafting: Drafting, tokens: Tensor, _: np.ndarray, positions: np.ndarray) -> Tensor:
    return drafting.read(tokens, int(positions[0]))


def _cap(model: Searchable, source: list[int]) -> int:
    return length_cap(len(source)) + model.search_lengths.spare


def _share_passes(model: Searchable, sources: list[list[int]]) -> bool:
    steps = _cap(model, max(sources, key=len))
    return model.decodes_by_rows(steps)


def _search(outputs: list["_Output"], read: Read, device: torch.device, longest_draft: int) -> None:
    closed = torch.tensor(NEVER_WRITTEN, device=device)
    live, first_pass = list(enumerate(outputs)), True
    while live:
        room = min(longest_draft, max(ROWS_IN_A_PASS // len(live) - 1, 0))
        offers = [output.offer(room) for _, output in live]
        rows = [
            (piece, sentence, position)
            for (sentence, output), offer in zip(live, offers, strict=True)
            for position, piece in enumerate(offer, len(output.written) - 1)
        ]
        tokens, sentences, positions = np.array(rows).T.copy()
        logits = read(torch.from_numpy(tokens).to(device), sentences, positions)
        logits.index_fill_(1, closed, -torch.inf)
        if first_pass:  # no output is empty
            logits[np.flatnonzero(positions == 0), END] = -torch.inf
        choices = iter(_best_pieces(logits))
        live = [
            (sentence, output)
            for (sentence, output), offer in zip(live, offers, strict=True)
            if output.accept(list(islice(choices, len(offer))), offer[1:])
        ]
        first_pass = False


def _best_pieces(logits: Tensor) -> list[int]:
    """numpy's argmax is vectorised on a CPU, and torch's is not."""
    rows = logits.float().numpy() if logits.is_cpu else logits
    return rows.argmax(1).tolist()


class _Output:
    """What is written for one sentence, and where in its source the next draft begins."""

    def __init__(self, source: list[int], cap: int) -> None:
        self.source, self.cap = source, cap
        self.written, self._cursor, self._longest = [START], 0, LONGEST_DRAFT
        # What the model seems to be repeating, which is then drafted in place of the source.
        self._loop: list[int] = []

    def offer(self, room: int) -> list[int]:
        """The last piece written, and a draft of at most `room` pieces."""
        room = min(room, self._longest, self.cap - len(self.written) - 1)
        ahead = cycle(self._loop) if self._loop else self.source[self._cursor : -1]
        return [self.written[-1], *islice(ahead, room)]

    def accept(self, choices: list[int], draft: list[int]) -> bool:
        """Writes the model's choices up to the first that leaves the draft. False at the end."""
        # While the model writes something else, long drafts are wasted.
        self._longest = self._longest // 4 + 1 if choices[:1] != draft[:1] else LONGEST_DRAFT
        for piece, drafted in zip(choices, [*draft, None], strict=True):
            if piece == END:
                return False
            self.written.append(piece)
            if piece != drafted:
                break
            self._cursor += not self._loop
        self._find_cursor()
        self._find_loop()
        return len(self.written) < self.cap

    def _find_cursor(self) -> None:
        """After the source's nearest copy of the last two pieces, or else of the last one."""
        source, cursor, (before, last) = self.source, self._cursor, self.written[-2:]
        self._cursor = 1 + min(
            (position for position, piece in enumerate(source) if piece == last),
            key=lambda position: (
                source[position - 1] != before,
                abs(position - cursor),
                position < cursor,
            ),
            default=cursor - 1,
        )

    def _find_loop(self) -> None:
        """The pieces since the last two were written before, unless the source has those two."""
        written, last_two, self._loop = self.written, self.written[-2:], []
        if self.source[max(self._cursor - 2, 0) : self._cursor] != last_two:
            starts = range(len(written) - 1, 1, -1)
            self._loop = next(
                (written[at:] for at in starts if written[at - 2 : at] == last_two), []
            )
