"""Reads span-based correction counts from the BEA-2019 server's output, or errant_compare's."""

import html
import re
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from gec_study.corpora.lines import PathLike, stream_lines
from gec_study.errors import GecStudyError

_TITLE = re.compile(r"=+ *([A-Za-z][^=]*?) *=+")
# scores.txt has a line for each measure; "cs" is correction by spans.
_KEYED = re.compile(r"(tp|fp|fn)_cs *: *(\d+)(?:\.0+)?")
_TABLE_ROW = re.compile(r"(?:([A-Za-z]\S*) )?(\d+) (\d+) (\d+)(?: [\d.]+){3}")


class Tally(NamedTuple):
    tp: int
    fp: int
    fn: int


@dataclass(frozen=True)
class ServerScores:
    """`by_type` is the finest table given, under its own labels; empty if there was none."""

    tp: int
    fp: int
    fn: int
    by_type: dict[str, Tally]


def read_server_scores(path: PathLike) -> ServerScores:
    """From scores.txt, ERRANT's tables as text or a saved page, or a zip of such files."""
    keyed: list[tuple[str, int]] = []
    totals: set[Tally] = set()
    tables: list[dict[str, Tally]] = [{}]
    title = ""
    for line in _lines(Path(path)):
        if heading := _TITLE.fullmatch(line):
            title = heading[1].lower()
            tables.append({})
        elif count := _KEYED.fullmatch(line):
            keyed.append((count[1], int(count[2])))
        elif title == "span-based correction" and (row := _TABLE_ROW.fullmatch(line)):
            tally = Tally(*map(int, row.groups()[1:]))
            if row[1]:
                tables[-1][row[1]] = tally
            else:
                totals.add(tally)
    if len(counts := dict(keyed)) < len(set(keyed)):
        raise GecStudyError(f"{path} holds the scores of several submissions. Keep one.")
    if len(counts) == 3:
        totals.add(Tally(**counts))
    total = _overall(totals, path)
    tables = [table for table in tables if table]
    whole = [table for table in tables if _sum(table.values()) == total]
    if tables and not whole:
        raise GecStudyError(
            f"{path}: the counts by type do not add up to the total {tuple(total)}. "
            "Copy the whole table, from the same submission."
        )
    return ServerScores(*total, max(whole, key=_fineness, default={}))


def _overall(totals: set[Tally], path: PathLike) -> Tally:
    if not totals:
        raise GecStudyError(
            f"{path} has no span-based correction counts. Give the server's scores.txt (with "
            "tp_cs, fp_cs and fn_cs), or its tables headed 'Span-Based Correction'."
        )
    largest = max(totals)
    # Totals for parts of the set, such as proficiency levels, may stand beside the whole.
    if len(totals) > 1 and _sum(totals - {largest}) != largest:
        raise GecStudyError(f"{path} holds several different totals. Keep one submission's.")
    return largest


def _sum(tallies: Iterable[Tally]) -> Tally:
    return Tally(*map(sum, zip(*tallies, strict=True)))


def _fineness(table: dict[str, Tally]) -> tuple[bool, bool]:
    """Full types (R:NOUN) over main types (NOUN) over operations (R)."""
    return any(label[1:2] == ":" for label in table), any(len(label) > 1 for label in table)


def _lines(path: Path) -> list[str]:
    if path.suffix.lower() == ".zip" and path.is_file():
        return _zipped_lines(path)
    text = re.sub(r"(?i)<br */?>|</?pre[^>]*>", "\n", "\n".join(stream_lines(path)))
    text = html.unescape(re.sub(r"<[^<>]*>", " ", text))
    return [" ".join(line.split()) for line in text.split("\n")]


def _zipped_lines(path: Path) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive, TemporaryDirectory() as folder:
            names = [name for name in archive.namelist() if name.endswith((".txt", ".html"))]
            return [line for name in names for line in _lines(Path(archive.extract(name, folder)))]
    except (zipfile.BadZipFile, zlib.error) as error:
        raise GecStudyError(f"{path} is damaged ({error}). Download it again.") from None
