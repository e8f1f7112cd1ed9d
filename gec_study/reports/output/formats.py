"""A table as CSV and as Markdown. In both, whatever a cell says stays text."""

import re

import pandas as pd

from gec_study.reports.exhibits import Cell, Marked, Number, Table
from gec_study.reports.text import one_line
from gec_study.tracking.log_batches import as_text_cell


def flat_headings(table: Table) -> list[str]:
    return [f"{group}: {name}" if group else name for group, name in table.headings]


def as_csv(table: Table) -> str:
    columns = []
    for column, heading in zip(table.columns, flat_headings(table), strict=True):
        cells = [row.get(column) for row in table.rows]
        columns.append(pd.Series(map(_raw, cells), name=as_text_cell(heading), dtype=object))
        spread = [cell.deviation if isinstance(cell, Number) else None for cell in cells]
        if any(each is not None for each in spread):
            columns.append(pd.Series(spread, name=as_text_cell(f"{heading} std")))
    return pd.concat(columns, axis=1).to_csv(index=False, lineterminator="\n")


def frame_as_csv(frame: pd.DataFrame) -> str:
    safe = frame.rename(columns=as_text_cell)
    for name in safe.select_dtypes(exclude=["number", "boolean"]):
        safe[name] = safe[name].map(_raw, na_action="ignore")
    return safe.to_csv(index=False, lineterminator="\n")


def as_markdown(table: Table) -> str:
    def text(cell: Marked) -> str:
        return "".join(f"**{_markdown(t)}**" if bold else _markdown(t) for t, bold in cell.parts)

    lines = [map(_markdown, flat_headings(table)), *(map(text, row) for row in table.typeset)]
    heading, *rows = (f"| {' | '.join(line)} |" for line in lines)
    rule = f"|{'|'.join('--:' if numeric else '---' for numeric in table.numeric)}|"
    grid, notes = "\n".join([heading, rule, *rows]), map(_markdown, table.typeset_notes)
    return "\n\n".join([f"**{_markdown(table.title)}**", grid, *notes]) + "\n"


def _raw(cell: Cell) -> str | float | None:
    if isinstance(cell, str | Marked):
        return as_text_cell(one_line(str(cell)))
    return cell.value if isinstance(cell, Number) else cell


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>&~|$#])", r"\\\1", one_line(text))
