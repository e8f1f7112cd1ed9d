"""TSV and CSV as people and spreadsheets save them."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from gec_study.corpora.formats.checks import mostly_alike
from gec_study.corpora.formats.columns import (
    NAMING,
    Columns,
    Row,
    checked_row,
    find_columns,
    is_source_name,
)
from gec_study.corpora.lines import content_suffix, stream_lines
from gec_study.errors import GecStudyError, GecStudyWarning

_DELIMITERS = "\t;,|"
_TITLE_ROWS = 20
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"]|"")*+)"(?![^\t\n])')

_Record = tuple[int, list[str]]


def read_table(path: Path) -> list[Row]:
    text = "\n".join(line.replace("\r", " ") for line in stream_lines(path))
    if not text.strip():
        return []
    delimiter, header = _find_header(text, path)
    everything = list(_records(text, delimiter, path))
    records = [record for record in everything if record[0] > header[0]]
    if header[1]:
        columns = find_columns(header[1], f"{path}, line {header[0]}")
        # Files joined end to end repeat their header.
        records = [record for record in records if record[1] != header[1]]
        width = len(header[1])
    else:
        columns = _columns_by_position(records, delimiter, path)
        width = columns.references[-1] + 1
        if len(records) < len(everything):
            warnings.warn(
                f"{path}: what stands above line {records[0][0]} has one column, and is skipped "
                "as a title. If it is a sentence, give it a reference.",
                GecStudyWarning,
                stacklevel=2,
            )
    rows = []
    for line, cells in records:
        if len(cells) > width:
            raise GecStudyError(
                f"{path}, line {line}: {len(cells)} cells, but the table has {width} columns. "
                f"Put double quotes around a cell that holds {delimiter!r}."
            )
        cells += [""] * (width - len(cells))
        references = [cells[index] for index in columns.references]
        rows.append(checked_row(path, line, cells[columns.source], references, bool(references)))
    return rows


def _find_header(text: str, path: Path) -> tuple[str, _Record]:
    """The delimiter and the header. With no header: the line before the data, and no cells."""
    openings = {
        delimiter: list(islice(_records(text, delimiter, path, strict=False), _TITLE_ROWS))
        for delimiter in _DELIMITERS
    }
    for delimiter, records in openings.items():
        for line, cells in records:
            named = (is_source_name(cell) and not _is_sentence(cell) for cell in cells)
            if len(cells) > 1 and any(named):
                return delimiter, (line, cells)
    usual = "," if content_suffix(path) == ".csv" else "\t"
    for line, cells in openings[usual][:1]:
        if len(cells) == 1 and is_source_name(cells[0]):
            return usual, (line, cells)
    for delimiter, records in openings.items():
        wide = [line for line, cells in records if len(cells) > 1]
        if 2 * len(wide) > len(records):
            return delimiter, (wide[0] - 1, [])
    raise GecStudyError(
        f"{path} has one column and no header. Separate each source from its references by a tab, "
        "comma or semicolon, or name a file of sources alone .txt."
    )


def _columns_by_position(records: list[_Record], delimiter: str, path: Path) -> Columns:
    """A source, then references; a numbering before them is skipped."""
    line, first = records[0]
    source = int(all(cells[0].strip().isdigit() for _, cells in records))
    # Only tabs are safe to trust in rows of unequal length: a comma may be part of a sentence.
    width = max(len(cells) for _, cells in records) if delimiter == "\t" else len(first)
    references = list(range(source + 1, width))
    alike = all(
        mostly_alike([(cells[source], cells[at]) for _, cells in records if len(cells) > at])
        for at in references
    )
    if not (references and alike and any(map(_is_sentence, first))):
        raise GecStudyError(
            f"{path}, line {line}: {[cell[:30] for cell in first]} is neither a known header nor a "
            f"source followed by its corrections. Give the columns a header. {NAMING}"
        )
    return Columns(source, references)


def _is_sentence(cell: str) -> bool:
    return len(cell.split()) > 3 or cell.strip().endswith(tuple(".!?。！？"))


def _records(text: str, delimiter: str, path: Path, strict: bool = True) -> Iterator[_Record]:
    """Rows that are not empty, with their line numbers and without empty cells at the end."""
    literal = delimiter == "\t" and not _quotes_cells(text)
    reader = csv.reader(
        io.StringIO(text),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if literal else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=strict,
    )
    line = 1
    try:
        for cells in reader:
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise GecStudyError(
                f"{path}, line {line}: {error}. Keep one sentence in a cell, put quotes around "
                'the whole cell, and write a quote inside it as "".'
            ) from None


def _quotes_cells(text: str) -> bool:
    """Whether a TSV's quotes are a spreadsheet's, around cells, or part of its sentences."""
    if '"' in _QUOTED_CELL.sub("", text):
        return False
    # A tokenised quotation has a space inside each of its marks.
    return any(cell[:1] != " " or cell[-1:] != " " for cell in _QUOTED_CELL.findall(text))
