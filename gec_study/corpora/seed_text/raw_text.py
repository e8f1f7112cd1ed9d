"""Paragraphs of raw text: plain files, WikiExtractor's output and CirrusSearch dumps."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from gec_study.corpora.lines import stream_lines
from gec_study.errors import GecStudyError

_LONGEST_WRAPPED = 5000


def files_under(paths: Iterable[Path]) -> list[Path]:
    """A file stands for itself, and a folder for every visible file below it."""
    files: list[Path] = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        files += (
            file
            for file in sorted(path.rglob("*"))
            if file.is_file() and not any(part[0] == "." for part in file.relative_to(path).parts)
        )
    return files


def paragraphs(path: Path) -> Iterator[str]:
    lines = ((number, line.strip()) for number, line in enumerate(stream_lines(path), 1))
    first = next((numbered for numbered in lines if numbered[1]), None)
    if first is None:
        return
    opening = first[1]
    lines_again = chain([first], lines)
    if opening.startswith(("<mediawiki", "<?xml")):
        raise GecStudyError(
            f"{path} is an XML dump. Run WikiExtractor on it first, or use a CirrusSearch dump."
        )
    if opening.startswith("{") and opening[1:].lstrip().startswith('"'):
        yield from _json_articles(lines_again, path)
    elif opening.startswith("<doc "):
        yield from _doc_articles(line for _, line in lines_again)
    else:
        yield from _unwrapped(line for _, line in lines_again)


def _doc_articles(lines: Iterator[str]) -> Iterator[str]:
    for line in lines:
        if line.startswith("<doc "):
            next(lines, None)  # the title
        elif line and line != "</doc>":
            yield line


def _json_articles(lines: Iterable[tuple[int, str]], path: Path) -> Iterator[str]:
    for number, line in lines:
        if not line:
            continue
        try:
            record = json.loads(line)
            # CirrusSearch puts an "index" line before each page; namespace 0 holds the articles.
            if record.keys() != {"index"} and record.get("namespace", 0) == 0:
                text = record.get("text", "") if "namespace" in record else record["text"]
                yield from filter(None, map(str.strip, (text or "").split("\n")))
        except (ValueError, KeyError, AttributeError):
            raise GecStudyError(
                f'{path}, line {number}: expected one JSON object with a "text" field. '
                "Check that the file is complete."
            ) from None


def _unwrapped(lines: Iterable[str]) -> Iterator[str]:
    """Joins lines that an editor wrapped in the middle of a sentence."""
    paragraph = ""
    for line in lines:
        unfinished = paragraph and paragraph[-1] not in '.!?"”'
        if unfinished and line[:1].islower() and len(paragraph) < _LONGEST_WRAPPED:
            paragraph += " " + line
        else:
            if paragraph:
                yield paragraph
            paragraph = line
    if paragraph:
        yield paragraph
