"""How wide a table's text will be, in ems of a font like Times, and how to make it fit."""

import re
import unicodedata
from dataclasses import replace
from itertools import groupby

from gec_study.reports.exhibits import Column, Table

GAP = 0.9
NARROWEST_WRAPPED = 9.0


def width(text: str) -> float:
    return sum(map(_character_width, text))


def wrap(text: str, room: float, *, at_hyphens: bool = False) -> list[str]:
    lines: list[str] = []
    for word in _words(text, at_hyphens):
        if lines and width(lines[-1] + word.rstrip()) <= room:
            lines[-1] += word
        else:
            lines.append(word)
    return [line.rstrip() for line in lines]


def _words(text: str, at_hyphens: bool) -> list[str]:
    """Each with the space after it."""
    return re.findall(r"\S+?(?:\s+|$|(?<=\w{4}-))" if at_hyphens else r"\S+\s*", text)


def column_widths(table: Table, longest: float = float("inf")) -> list[float]:
    """With text wrapped at `longest`, and headings on up to about three lines."""
    cells = zip(*table.texts, strict=True)
    widths = []
    for (_, name), numeric, texts in zip(table.headings, table.numeric, cells, strict=True):
        body = max(map(width, texts))
        heading = max([width(name) / 3, *(width(word.strip()) for word in _words(name, True))])
        widths.append(max(heading, body if numeric else min(body, longest)))
    start = 0
    for group, count in table.spans:
        under = range(start, start := start + count)
        lacking = max(map(width, group.split()), default=0) - total([widths[x] for x in under])
        for x in under:
            widths[x] += max(lacking, 0) / count
    return widths


def total(widths: list[float]) -> float:
    return sum(widths) + GAP * (len(widths) - 1)


def fitted_widths(table: Table, room: float) -> list[float]:
    """Text is wrapped no more than `room` asks for, and never to a sliver."""
    longest = room
    while total(widths := column_widths(table, longest)) > room and longest > NARROWEST_WRAPPED:
        longest *= 0.93
    return widths


def panels(table: Table, room: float) -> list[Table]:
    """The table, or if it is wider than `room`, tables of some columns each, after the first."""
    first, *others = table.columns

    def only(columns: list[Column]) -> Table:
        return replace(table, rows=[{c: r.get(c) for c in (first, *columns)} for r in table.rows])

    def fits(columns: list[Column]) -> bool:
        return total(column_widths(only(columns), NARROWEST_WRAPPED)) <= room

    parts: list[list[Column]] = [[]]
    for _, run in groupby(others, lambda column: column[0] if isinstance(column, tuple) else ""):
        group = list(run)
        for columns in [group] if fits(group) else [[column] for column in group]:
            if parts[-1] and not fits(parts[-1] + columns):
                parts.append([])
            parts[-1] += columns
    return [only(part) for part in parts]


def _character_width(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return 1.0
    if character in " .,:;'|!ijl":
        return 0.28
    if character in "()[]-/frt":
        return 0.34
    return 0.75 if character.isupper() or character in "mw%&@<>±\N{MINUS SIGN}" else 0.5
