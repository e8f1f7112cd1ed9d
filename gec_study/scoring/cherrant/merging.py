"""Turns an alignment into edits. Text that moved past its neighbour is one edit of word order."""

from collections.abc import Iterator, Sequence

from gec_study.corpora.corpus import Edit
from gec_study.scoring.cherrant.alignment import Span
from gec_study.scoring.cherrant.costs import MARKS


def edits_of(spans: list[Span], source: Sequence[str], target: Sequence[str]) -> Iterator[Edit]:
    at = 0
    while at < len(spans):
        span, three = spans[at], spans[at : at + 3]
        if len(three) == 3 and _is_move(three, source, target):
            span = Span("W", span.start, three[2].end, span.target_start, three[2].target_end)
            at += 2
        at += 1
        new = target[span.target_start : span.target_end]
        if "".join(source[span.start : span.end]) != "".join(new):
            yield Edit(span.start, span.end, (" ".join(new),), span.kind)


def _is_move(three: list[Span], source: Sequence[str], target: Sequence[str]) -> bool:
    first, middle, last = (span.kind for span in three)
    old_1, _, old_2 = ("".join(source[span.start : span.end]) for span in three)
    new_1, _, new_2 = ("".join(target[span.target_start : span.target_end]) for span in three)
    if (first, middle, last) == ("S", "kept", "S"):
        if min(map(len, (old_1, old_2, new_1, new_2))) == 1:
            return (old_1, old_2) == (new_2, new_1)
        return _nearly_equal(old_1, new_2) and _nearly_equal(old_2, new_1)
    if {first, last} != {"R", "M"} or middle not in ("kept", "W"):
        return False
    old, new = old_1 + old_2, new_1 + new_2
    if old in MARKS or new in MARKS:
        return False
    if min(len(old), len(new)) == 1:
        return old == new
    return _nearly_equal(old, new) or (len(old) == len(new) and new in old + old)


def _nearly_equal(one: str, other: str) -> bool:
    """Whether at most one character is changed, added or dropped."""
    short, long = sorted((one, other), key=len)
    shared = next((n for n, character in enumerate(short) if character != long[n]), len(short))
    return short[shared + (len(short) == len(long)) :] == long[shared + 1 :]
