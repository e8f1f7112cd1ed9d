"""JSON Lines, JSON and Parquet: records with a source, and one reference or a list of them."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from gec_study.corpora.formats.columns import Row, checked_row, find_columns, is_source_name
from gec_study.corpora.lines import content_suffix, has_control_codes, stream_lines
from gec_study.errors import GecStudyError

_EXAMPLE = '{"source": "...", "references": ["..."]}'


def read_json(path: Path) -> Iterator[Row]:
    """JSON Lines is streamed. One JSON document is read whole."""
    lines = ((number, line) for number, line in enumerate(stream_lines(path), 1) if line.strip())
    if _is_one_document(path):
        return _rows(enumerate(_records_in(path), 1), path)
    return _rows(((n, _parsed(line, path, n)) for n, line in lines), path, "line")


def read_parquet(path: Path) -> Iterator[Row]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as file:
            batches = (batch.to_pylist() for batch in file.iter_batches(10_000))
            yield from _rows(enumerate((record for each in batches for record in each), 1), path)
    except (pyarrow.ArrowException, OSError) as error:
        raise GecStudyError(
            f"{path} cannot be read as Parquet: {error} Check that it is complete."
        ) from None


def _rows(
    records: Iterable[tuple[int, object]], path: Path, place: str = "record"
) -> Iterator[Row]:
    first = None
    for number, record in records:
        where = f"{path}, {place} {number}"
        if not isinstance(record, dict):
            raise GecStudyError(f"{where}: not a JSON object. Write each {place} like {_EXAMPLE}.")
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
        if any(map(has_control_codes, (source, *references))):
            raise GecStudyError(f"{where}: holds NUL or terminal colour codes. Take them out.")
        row = checked_row(where, number, source, references, bool(columns.references))
        first = first or row
        if bool(row.references) != bool(first.references):
            raise GecStudyError(
                f"{where}: some {place}s have references and others have none (see {place} "
                f"{first.line}). Repeat the source as the reference of a correct sentence."
            )
        yield row._replace(group=columns.group_in(values))


def _is_one_document(path: Path) -> bool:
    lines = filter(str.strip, stream_lines(path))
    first = next(lines, "").strip()
    if first.startswith("[") or first == "{":
        return True
    try:
        fields = json.loads(first, strict=False).items()
    except (json.JSONDecodeError, AttributeError):
        return content_suffix(path) == ".json" and bool(first)
    is_a_record = any(is_source_name(name) and isinstance(value, str) for name, value in fields)
    holds_records = any(_holds_records(value) for _, value in fields)
    return holds_records and not is_a_record and next(lines, None) is None


def _holds_records(value: object) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, dict) and (any(map(is_source_name, first)) or "0" in first)


def _records_in(path: Path) -> list[object]:
    """A list of records, bare or under one key; records by id; or pandas's columns by row."""
    document = _parsed("\n".join(stream_lines(path)), path)
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = [each for each in document.values() if isinstance(each, list) and _holds_records(each)]
    if len(lists) > 1:
        raise GecStudyError(
            f"{path} holds several lists of records, under {list(document)}. "
            "Save each in a file of its own."
        )
    if lists or not all(isinstance(value, dict) for value in document.values()):
        return lists[0] if lists else [document]
    if not any(map(is_source_name, document)):
        return list(document.values())
    rows = next(iter(document.values()))
    return [{name: column.get(row) for name, column in document.items()} for row in rows]


def _parsed(text: str, path: Path, first_line: int = 1) -> object:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise GecStudyError(
            f"{path}, line {first_line + error.lineno - 1}: not JSON ({error.msg}, at column "
            f"{error.colno}). Write each record like {_EXAMPLE}."
        ) from None
