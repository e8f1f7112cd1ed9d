"""How tokens are typeset: which neighbour each clings to, and the shape of its quotes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gec_study.correcting.cutting import Token

_QUOTES = {'"': "“”", "'": "‘’"}
_CLINGS_LEFT = re.compile(r"(?:[\"']*[.,;:!?%…)\]}])+[\"']*|n't|'(?:s|m|d|ll|re|ve)", re.IGNORECASE)
_CLINGS_RIGHT = re.compile(r"[(\[{$£€¿¡]+")


class Mark(NamedTuple):
    """A token, `written` as it stands in the text."""

    token: str
    written: str
    clings_left: bool = False
    clings_right: bool = False


def found_mark(text: str, token: Token, first: bool) -> Mark:
    """Where a sign could go either way, as quotes and dashes can, its author has shown which."""
    written = text[token.start : token.end]
    if (mark := _by_rule(token.text, written)) is not None:
        return mark
    before, after = text[token.start - 1 : token.start], text[token.end : token.end + 1]
    left, right = not first and bool(before.strip()), bool(after.strip())
    if token.text not in _QUOTES:
        return Mark(token.text, written, left, right)
    if left and right:
        left, right = before not in "([{" and not after.isalnum(), after.isalnum()
    return Mark(token.text, written, left, right)


def new_mark(
    token: str, before: Sequence[Mark], after: Sequence[str], replaced: Sequence[Mark], curly: bool
) -> Mark:
    """`before` and `after` are the rest of the corrected sentence."""
    if token in _QUOTES:
        closes = _closes(token, before, after)
        return Mark(token, _QUOTES[token][closes] if curly else token, closes, not closes)
    if (mark := _by_rule(token, token.replace("'", "’") if curly else token)) is not None:
        return mark
    # A hyphen joins words. In the place of other punctuation it is a dash.
    joins = token == "/" or (token == "-" and all(mark.token.isalnum() for mark in replaced))
    return Mark(token, token, joins, joins)


def prefers_curly(sentence: str, until_now: bool) -> bool:
    curly, straight = (sum(map(sentence.count, marks)) for marks in ("‘’“”", "'\""))
    return curly > straight if curly or straight else until_now


def _by_rule(token: str, written: str) -> Mark | None:
    left, right = (bool(rule.fullmatch(token)) for rule in (_CLINGS_LEFT, _CLINGS_RIGHT))
    known = left or right or any(character.isalnum() for character in token)
    return Mark(token, written, left, right) if known else None


def _closes(quote: str, before: Sequence[Mark], after: Sequence[str]) -> bool:
    earlier = [mark for mark in before if mark.token == quote]
    if not after or (earlier and not earlier[-1].clings_left):
        return True
    possessive = quote == "'" and bool(before) and before[-1].token.endswith("s")
    return (possessive and quote not in after) or (bool(before) and after[0] in ".,;:!?")
