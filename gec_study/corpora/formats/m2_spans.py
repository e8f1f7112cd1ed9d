"""M2 edits whose spans cannot be applied as they stand: after whitespace tokens, or nested."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from gec_study.corpora.corpus import Edit
from gec_study.corpora.edits import ERRANT_TYPE, apply_edits

# spaCy keeps a double space as a token, which ERRANT writes with a space on either side.
_TOKEN = re.compile(r"(?<= )\s+(?= \S|$)|\S+")


def space_tokens(s_line: str) -> list[int]:
    """The positions of what may be whitespace tokens."""
    return [place for place, token in enumerate(_TOKEN.findall(s_line)[1:]) if token.isspace()]


def counts_space_tokens(s_line: str, edits: Sequence[Edit]) -> bool:
    """Whether the spans count them. Otherwise the line may only be spaced untidily."""
    length = len(s_line.split()) - 1
    if any(edit.type.endswith("SPACE") or edit.end > length for edit in edits):
        return True
    by_errant = all(ERRANT_TYPE.fullmatch(edit.type) for edit in edits)
    return by_errant and bool(re.search(r"\S \S", s_line[2:]))


def without_space_tokens(edit: Edit, spaces: Sequence[int]) -> Edit:
    start, end = (place - bisect_left(spaces, place) for place in (edit.start, edit.end))
    return replace(edit, start=start, end=end)


def apply_outermost(tokens: Sequence[str], edits: Sequence[Edit]) -> str | None:
    """The corrected text, if all overlaps are edits inside one that makes their change too.

    A word that is both moved and corrected is annotated so.
    """
    outer = [edit for edit in edits if not any(_includes(other, edit, tokens) for other in edits)]
    text, left_out = apply_edits(tokens, outer)
    return None if left_out else text


def _includes(outer: Edit, inner: Edit, tokens: Sequence[str]) -> bool:
    within = outer.start <= inner.start <= inner.end <= outer.end
    beside = inner.end == outer.start or inner.start == outer.end
    if not within or beside or inner.end - inner.start == outer.end - outer.start:
        return False
    if outer.type in ("UNK", "Um"):
        return False
    made = _words(outer.correction.split())
    if inner.correction:
        return any(_words(text.split()) <= made for text in inner.corrections)
    return _words(tokens[inner.start : inner.end]) <= _words(tokens[outer.start : outer.end]) - made


def _words(tokens: Sequence[str]) -> Counter[str]:
    return Counter(token.lower() for token in tokens)
