"""A table as LaTeX that fits a two-column ACL page. It needs booktabs and graphicx."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from gec_study.reports.exhibits import Column, Marked, Table
from gec_study.reports.output import widths
from gec_study.reports.output.latex_text import escape, with_fonts
from gec_study.reports.style import SYMBOLS

# ACL's column and page in ems of a 9-point font, and the page's height in lines of it.
COLUMN, PAGE, LINES = 24.3, 50.5, 56
# Estimated widths come out about this much larger than LaTeX's.
OVERESTIMATE = 1.07
# A table may be scaled down this far before its columns are split.
SMALLEST_SCALE = 0.85


@dataclass(frozen=True)
class _Lines:
    """LaTeX, and how many lines of the page it takes."""

    code: list[str]
    height: int


def as_latex(table: Table, study: str = "") -> str:
    """One column wide if it fits. Too wide a table is split in panels, too long a one in pages."""
    table = replace(table, rows=[{_named(c): x for c, x in row.items()} for row in table.rows])
    narrow = widths.total(widths.column_widths(table)) <= COLUMN * OVERESTIMATE
    kind, room = ("table", COLUMN * OVERESTIMATE) if narrow else ("table*", PAGE * OVERESTIMATE)
    caption = " ".join([f"{table.title}.", *table.typeset_notes])
    height = max(LINES - math.ceil(1.4 * widths.width(caption) / room), 12)
    floats: list[list[_Lines]] = [[]]
    for panel in widths.panels(table, PAGE / SMALLEST_SCALE):
        for tabular in _tabulars(panel, room, height):
            if floats[-1] and sum(each.height for each in [*floats[-1], tabular]) > height:
                floats.append([])
            floats[-1].append(tabular)
    label = re.sub(r"[^A-Za-z0-9]+", "-", f"{study} {table.name}").strip("-")
    lines = []
    for number, tabulars in enumerate(floats, 1):
        text = caption if number == 1 else f"{table.title}, continued."
        body = [r"\centering", r"{\footnotesize\setlength{\tabcolsep}{4pt}%"]
        body += [line for tabular in tabulars for line in (*tabular.code, r"\par\medskip")][:-1]
        body += [r"\par}", rf"\sloppy\caption{{{escape(text, breakable=True)}}}"]
        body += [rf"\label{{tab:{label}{'' if number == 1 else f'-part-{number}'}}}"]
        lines += [rf"\begin{{{kind}}}[tp]", *with_fonts(body), rf"\end{{{kind}}}"]
    return "\n".join(lines) + "\n"


def _named(column: Column) -> Column:
    """A setting as papers write it, and not as Python does."""
    return SYMBOLS.get(column, column) if isinstance(column, str) else column


def _tabulars(table: Table, room: float, height: int) -> Iterator[_Lines]:
    """The rows under their headings, as many times as `height` makes necessary."""
    sizes = widths.fitted_widths(table, room)
    head = _head(table, sizes)
    pages: list[list[_Lines]] = [[]]
    for row in _rows(table, sizes):
        if pages[-1] and head.height + sum(each.height for each in [*pages[-1], row]) > height:
            pages.append([])
        pages[-1].append(row)
    alignment = "".join("r" if numeric else "l" for numeric in table.numeric)
    for rows in pages:
        body = [line for row in rows for line in row.code]
        code = [
            # The widths here are estimates, and the paper's font may be wider than Times.
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            *(rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}", r"\toprule", *head.code),
            *(body if body[:1] == [r"\midrule"] else [r"\midrule", *body]),
            *(r"\bottomrule", r"\end{tabular}}"),
        ]
        yield _Lines(code, head.height + sum(row.height for row in rows))


def _head(table: Table, sizes: list[float]) -> _Lines:
    groups, rules, start, upper = [], [], 0, 0
    for group, count in table.spans:
        name, bracket, remarks = group.partition(" (")
        room = widths.total(sizes[start : start + count])
        lines = [escape(line) for line in widths.wrap(name, room)]
        # A set's remarks are smaller, or they would widen its columns.
        lines += [rf"\scriptsize {escape(x)}" for x in widths.wrap(bracket + remarks, room * 1.1)]
        groups.append(rf"\multicolumn{{{count}}}{{c}}{{{_stacked(lines, 'c')}}}")
        if group:
            trim = "lr" if start + count < len(sizes) else "l"
            rules.append(rf"\cmidrule({trim}){{{start + 1}-{start + count}}}")
        start, upper = start + count, max(upper, len(lines))
    names = [
        widths.wrap(name, size, at_hyphens=True)
        for (_, name), size in zip(table.headings, sizes, strict=True)
    ]
    lower = [
        _stacked([escape(line) for line in lines], "r" if numeric else "l")
        for lines, numeric in zip(names, table.numeric, strict=True)
    ]
    code = [_line(groups), " ".join(rules)] if groups else []
    return _Lines([*code, _line(lower)], upper + max(map(len, names)) + 3)


def _rows(table: Table, sizes: list[float]) -> Iterator[_Lines]:
    rooms = [math.inf if number else x for number, x in zip(table.numeric, sizes, strict=True)]
    for number, row in enumerate(table.typeset):
        rule = [r"\midrule"] * (number in table.rules)
        cells = list(zip(row, rooms, strict=True))
        height = max(_height(str(cell), room) for cell, room in cells)
        yield _Lines([*rule, _line([_cell(*each) for each in cells])], height + len(rule))


def _cell(cell: Marked, room: float) -> str:
    wrapped = widths.width(str(cell)) > room
    parts = ((escape(text, breakable=wrapped), bold) for text, bold in cell.parts)
    code = "".join(rf"\textbf{{{text}}}" if bold else text for text, bold in parts)
    return rf"\parbox[t]{{{room:.1f}em}}{{\raggedright {code}\strut}}" if wrapped else code


def _height(text: str, room: float) -> int:
    return sum(math.ceil(widths.width(line) / room) or 1 for line in widths.wrap(text, room)) or 1


def _stacked(lines: list[str], side: str) -> str:
    if len(lines) < 2:
        return "".join(lines)
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}" + r" \\ ".join(lines) + r"\end{tabular}"


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
