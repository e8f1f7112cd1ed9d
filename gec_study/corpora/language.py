"""Notices that a file which names no language is not English."""

import re
from collections.abc import Sequence

from gec_study.corpora.tokens import HAN

# About three in ten words of English are these, and next to none of another language.
_ENGLISH = re.compile(
    "the|and|of|is|are|were|was|be|been|it|its|you|your|he|she|we|they|them|their|his|her|him|our|"
    "my|this|that|these|there|with|for|from|about|at|on|have|has|had|not|but|or|if|because|when|"
    "which|what|who|would|will|can|could|should|does|did|very|some|many|more|like|go|people"
)
_LEAST_ENGLISH = 0.08
_FEWEST_WORDS = 20
_LINES_LOOKED_AT = 500
_WORD = re.compile(r"\b[^\W\d_]{2,}\b")


def is_chinese(text: str) -> bool:
    pieces = re.findall(rf"[{HAN}]|[^\W{HAN}]+", text)
    return 2 * len(re.findall(f"[{HAN}]", text)) > len(pieces)


def may_be_english(lines: Sequence[str]) -> bool:
    """True too where there is too little text to tell."""
    words = _WORD.findall(" ".join(lines[:: len(lines) // _LINES_LOOKED_AT + 1]).lower())
    if 2 * sum(not word.isascii() for word in words) > len(words):
        return False
    common = sum(bool(_ENGLISH.fullmatch(word)) for word in words)
    return len(words) < _FEWEST_WORDS or common >= _LEAST_ENGLISH * len(words)
