"""What becomes of each single word between a sentence and another form of it."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from gec_study.scoring.annotation.plain_annotator import plain_edits

SHORTEST_STEM, LONGEST_SUFFIX = 3, 4
# Above a half, so that two unlike words are still a replacement.
_GAP_COST = 0.6


class WordChange(NamedTuple):
    """`old` becomes `new`, which is empty if it is deleted, and `appended` follows it.

    `position` counts words from 1. At 0, words are put before the first.
    """

    position: int
    old: str
    new: str
    appended: tuple[str, ...] = ()


def word_changes(source: str, target: str) -> list[WordChange]:
    words = ["", *source.split()]
    found: dict[int, WordChange] = {}
    for edit in plain_edits(source, target):
        position = edit.start
        for old, new in _paired(words[edit.start + 1 : edit.end + 1], edit.correction.split()):
            if old:
                position += 1
                found[position] = WordChange(position, old, new)
            else:
                last = found.get(position, WordChange(position, words[position], words[position]))
                found[position] = last._replace(appended=(*last.appended, new))
    return [each for each in found.values() if each.old != each.new or each.appended]


def suffix_change(old: str, new: str) -> tuple[str, str] | None:
    """The two endings, if the words differ only in those, as "studies" and "study" do."""
    stem = next((i for i, (a, b) in enumerate(zip_longest(old, new)) if a != b), len(old))
    short = max(len(old), len(new)) - stem <= LONGEST_SUFFIX
    usable = stem >= SHORTEST_STEM and short and old.isalpha() and new.isalpha()
    return (old[stem:], new[stem:]) if usable else None


def with_suffix(word: str, old: str, new: str) -> str | None:
    """None if the word does not end so."""
    fits = word.endswith(old) and len(word) - len(old) >= SHORTEST_STEM and word.isalpha()
    return word[: len(word) - len(old)] + new if fits else None


def with_other_case(word: str) -> str:
    return word[:1].swapcase() + word[1:]


def _paired(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    """The most alike words stand together, and the rest beside an empty one."""
    costs = [[_GAP_COST * (i + j) for j in range(len(new) + 1)] for i in range(len(old) + 1)]
    moves = {}
    for i, word in enumerate(reversed(old), 1):
        for j, other in enumerate(reversed(new), 1):
            alone = len(old) == len(new) == 1
            unlike = 0 if alone else 1 - SequenceMatcher(None, word.lower(), other.lower()).ratio()
            options = {(1, 1): unlike, (1, 0): _GAP_COST, (0, 1): _GAP_COST}
            totals = {(a, b): costs[i - a][j - b] + cost for (a, b), cost in options.items()}
            moves[i, j] = min(totals, key=totals.__getitem__)
            costs[i][j] = totals[moves[i, j]]
    i, j = len(old), len(new)
    while i or j:
        takes_old, takes_new = moves.get((i, j), (int(i > 0), int(j > 0)))
        yield old[-i] if takes_old else "", new[-j] if takes_new else ""
        i, j = i - takes_old, j - takes_new
