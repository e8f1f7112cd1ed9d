"""JSON Lines: one object a line, with a source and one reference or a list of them."""

import json
from collections.abc import Iterator
from pathlib import Path

from gec_study.corpora.formats.columns import Row, checked_row, find_columns
from gec_study.corpora.lines import stream_lines
from gec_study.errors import GecStudyError


def read_json_lines(path: Path) -> Iterator[Row]:
    first = None
    for number, line in enumerate(stream_lines(path), 1):
        if not line.strip():
            continue
        where = f"{path}, line {number}"
        record = _record(line, where)
        names, values = list(record), list(record.values())
        columns = find_columns(names, where)
        texts = [values[columns.source]]
        for value in (values[index] for index in columns.references):
            texts += value if isinstance(value, list) else [] if value is None else [value]
        if not all(isinstance(text, str) for text in texts):
            raise GecStudyError(
                f"{where}: the source must be a string, and a reference a string or a list of "
                "strings. Join tokens with spaces."
            )
        source, *references = map(str, texts)
        row = checked_row(path, number, source, references, bool(columns.references))
        first = first or row
        if bool(row.references) != bool(first.references):
            raise GecStudyError(
                f"{where}: some lines have references and others have none (see line "
                f"{first.line}). Repeat the source as the reference of a correct sentence."
            )
        yield row


def _record(line: str, where: str) -> dict[str, object]:
    if line.lstrip().startswith("["):
        raise GecStudyError(f"{where}: a JSON array. Save it as JSON Lines, one object a line.")
    try:
        record = json.loads(line, strict=False)
    except json.JSONDecodeError as error:
        problem = f"not JSON ({error.msg}, at column {error.colno})"
    else:
        if isinstance(record, dict):
            return record
        problem = "not a JSON object"
    raise GecStudyError(
        f'{where}: {problem}. Write each line like {{"source": "...", "references": ["..."]}}.'
    )
