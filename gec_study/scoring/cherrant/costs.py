"""What it costs to put one character for another. Dropping one and adding one costs 2."""

import string
from functools import cache, lru_cache

# Full-width forms of the ASCII marks, and the Chinese marks that ChERRANT knows: "。" is not one.
MARKS = frozenset(
    string.punctuation
    + "".join(chr(ord(mark) + 0xFEE0) for mark in string.punctuation if mark != ".")
    + "".join(map(chr, [*range(0xFF5F, 0xFF65), *range(0x300B, 0x3012), *range(0x3014, 0x3020)]))
    + "、〃–—‘‛“”„‟…‧"
)
# ChERRANT looks two characters up in a thesaurus, and charges this if it lacks either. We have
# neither that table nor its list of look-alike characters, so every pair pays it.
_MEANING = 4 / 6


@lru_cache(maxsize=1 << 18)
def substitution_cost(old: str, new: str) -> float:
    sound = 0.5 if _readings(old).isdisjoint(_readings(new)) else 0.0
    kind = (0.25, 0.499, 0.0)[(old in MARKS) + (new in MARKS)]
    return _MEANING + sound + kind


@cache
def _readings(token: str) -> frozenset[str]:
    from pypinyin import Style, pinyin

    if not all("\u4e00" <= character <= "\u9fff" for character in token):
        return frozenset()
    return frozenset(pinyin(token, style=Style.NORMAL, heteronym=True)[0])
