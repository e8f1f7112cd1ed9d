"""Edits without a parser, for any language: M (missing), U (unnecessary), R (replaced), WO."""

from collections.abc import Iterator
from typing import NamedTuple

from gec_study.corpora.corpus import Edit
from gec_study.scoring.annotation.alignment import cheapest_steps, equal_tokens

VERSION = "plain-1"
FARTHEST_MOVE = 6


class _Gap(NamedTuple):
    start: int
    end: int
    target_start: int
    target_end: int

    def sides(self, source: list[str], target: list[str]) -> tuple[list[str], list[str]]:
        return source[self.start : self.end], target[self.target_start : self.target_end]


def plain_edits(source_text: str, target_text: str) -> tuple[Edit, ...]:
    source, target = source_text.split(), target_text.split()
    if source == target:
        return ()
    edits: list[Edit] = []
    for gap in _join_moves(_gaps(source, target), source, target):
        old, new = gap.sides(source, target)
        if _is_reordering(old, new):
            edits.append(Edit(gap.start, gap.end, (" ".join(new),), "WO"))
        elif len(old) == len(new) and any(len(token) > 1 for token in old + new):
            # Neighbouring wrong words are separate errors; neighbouring characters are one word.
            edits += (Edit(i, i + 1, (word,), "R") for i, word in enumerate(new, gap.start))
        else:
            kind = "R" if old and new else "U" if old else "M"
            edits.append(Edit(gap.start, gap.end, (" ".join(new),), kind))
    return tuple(edits)


def _gaps(source: list[str], target: list[str]) -> list[_Gap]:
    """What lies between the tokens of one longest common subsequence."""
    rows = cheapest_steps(equal_tokens(source, target), len(target), substitution=2)
    deletions = [deletion for _, deletion, _ in rows]
    gaps = []
    i, j = end, target_end = len(source), len(target)
    while i and j:
        if source[i - 1] == target[j - 1]:
            gaps.append(_Gap(i, end, j, target_end))
            i, j = end, target_end = i - 1, j - 1
        elif deletions[i] >> j & 1:
            i -= 1
        else:
            j -= 1
    gaps.append(_Gap(0, end, 0, target_end))
    return [gap for gap in reversed(gaps) if any(gap.sides(source, target))]


def _join_moves(gaps: list[_Gap], source: list[str], target: list[str]) -> Iterator[_Gap]:
    """Words that leave one gap and enter the next are one edit. Moved punctuation is two."""
    waiting = gaps[::-1]
    while waiting:
        gap = waiting.pop()
        if waiting and waiting[-1].start - gap.end <= FARTHEST_MOVE:
            both = _Gap(gap.start, waiting[-1].end, gap.target_start, waiting[-1].target_end)
            old, new = gap.sides(source, target)
            moves_words = any(character.isalnum() for character in "".join(old + new))
            if moves_words and _is_reordering(*both.sides(source, target)):
                waiting.pop()
                gap = both
        yield gap


def _is_reordering(old: list[str], new: list[str]) -> bool:
    old, new = [token.lower() for token in old], [token.lower() for token in new]
    return old != new and sorted(old) == sorted(new)
