"""Names the figures in which a bundle's file differs from the one that was made again."""

import csv
import html
import math
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest

_NUMBER = re.compile(r"(\d+(?:\.\d+)?(?:e[+-]?\d+)?)")
PICTURE = re.compile(r"data:image/png;base64,[A-Za-z0-9+/=]*")
LONGEST_QUOTE = 70


def text_differences(name: str, stated: str, right: str) -> Iterator[str]:
    if name.endswith(".csv"):
        yield from _cells(name, stated, right)
        return
    lines = (PICTURE.sub("", text).splitlines() for text in (stated, right))
    for number, (ours, theirs) in enumerate(zip_longest(*lines, fillvalue=""), 1):
        if not _agree(ours, theirs):
            yield f"{name}, line {number}: {_changed_words(ours, theirs)}"


def _cells(name: str, stated: str, right: str) -> Iterator[str]:
    try:
        tables = [list(csv.reader(text.splitlines())) for text in (stated, right)]
    except csv.Error:
        yield f"{name} is no CSV file"
        return
    for number, (ours, theirs) in enumerate(zip_longest(*tables, fillvalue=[]), 1):
        for column, said, cell in zip_longest(tables[1][0], ours, theirs, fillvalue=""):
            if not _agree(said, cell):
                row = f"row {number} ({(theirs or ours)[0]})"
                yield f"{name}, {row}, {column}: stated as {_quoted(said)}, and is {_quoted(cell)}"


def _agree(stated: str, right: str) -> bool:
    """A number with all its digits may differ in the last few from one processor to another."""
    ours, theirs = _NUMBER.split(stated), _NUMBER.split(right)
    if ours[::2] != theirs[::2]:
        return False
    pairs = zip(ours[1::2], theirs[1::2], strict=True)
    return all(
        a == b or math.isclose(float(a), float(b), rel_tol=1e-9, abs_tol=1e-12) for a, b in pairs
    )


def _changed_words(stated: str, right: str) -> str:
    ours, theirs = (
        html.unescape(re.sub(r"<[^<>]*>", " ", line[:10_000])).split() for line in (stated, right)
    )
    changes = [
        f"stated as {_quoted(' '.join(ours[i:j]))}, and is {_quoted(' '.join(theirs[k:m]))}"
        for change, i, j, k, m in SequenceMatcher(None, ours, theirs).get_opcodes()
        if change != "equal"
    ]
    return "; ".join(changes) or "its markup differs"


def _quoted(text: str) -> str:
    return repr(text[:LONGEST_QUOTE]) if text else "nothing"
