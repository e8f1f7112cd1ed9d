"""A table as CSV, Markdown and LaTeX. In each, whatever a cell says stays text."""

import re
from collections.abc import Iterator

import pandas as pd

from gec_study.reports.exhibits import Cell, Number, Table
from gec_study.reports.text import one_line
from gec_study.tracking.log_batches import as_text_cell

LONGEST_UNWRAPPED = 70
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    # After the \\ that ends a row, these two would be read as its options.
    **{"[": "{[}", "]": "{]}", "*": "{*}"},
    **{'"': r"\texttt{\char34}", "`": r"\textasciigrave{}"},
    **{
        "±": r"$\pm$",
        "–": "--",
        "“": "``",
        "”": "''",
        "δ": r"$\delta$",
        "α": r"$\alpha$",
        "β": r"$\beta$",
    },
}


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
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(map(_markdown, cells))} |"

    rule = f"|{'|'.join('--:' if numeric else '---' for numeric in table.numeric)}|"
    grid = "\n".join([line(flat_headings(table)), rule, *map(line, table.texts)])
    notes = map(_markdown, table.notes)
    return "\n\n".join([f"**{_markdown(table.title)}**", grid, *notes]) + "\n"


def as_latex(table: Table) -> str:
    """Needs the booktabs and graphicx packages. A table too wide for the page is scaled down."""

    def line(cells: list[str]) -> str:
        return " & ".join(map(_latex, cells)) + r" \\"

    upper = [rf"\multicolumn{{{width}}}{{c}}{{{_stacked(group)}}}" for group, width in table.spans]
    lines = [
        r"\begin{table*}",
        r"\centering",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join(_alignments(table))}}}",
        r"\toprule",
        *([" & ".join(upper) + r" \\"] if upper else []),
        line([name for _, name in table.headings]),
        r"\midrule",
        *map(line, table.texts),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\caption{{{_latex(' '.join([f'{table.title}.', *table.notes]))}}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}


def _raw(cell: Cell) -> str | float | None:
    if isinstance(cell, str):
        return as_text_cell(one_line(cell))
    return cell.value if isinstance(cell, Number) else cell


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>&~|$#])", r"\\\1", one_line(text))


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in one_line(text))


def _alignments(table: Table) -> Iterator[str]:
    for numeric, texts in zip(table.numeric, zip(*table.texts, strict=True), strict=True):
        long = max(map(len, texts)) > LONGEST_UNWRAPPED
        yield "r" if numeric else r"p{0.55\linewidth}" if long else "l"


def _stacked(heading: str) -> str:
    """A set's remarks go on a second line, or they would widen its columns."""
    name, bracket, remarks = heading.partition(" (")
    if not bracket:
        return _latex(heading)
    return rf"\shortstack{{{_latex(name)} \\ \scriptsize ({_latex(remarks)}}}"
