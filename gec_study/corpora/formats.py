"""Chooses the reader for a corpus's files."""

from collections.abc import Sequence
from pathlib import Path

from gec_study.corpora.corpus import Sentence, Unit
from gec_study.corpora.lines import read_hypotheses, read_lines
from gec_study.corpora.m2 import read_m2


def format_of(paths: Sequence[Path]) -> str:
    return "parallel" if len(paths) > 1 or not read_lines(paths[0])[0].startswith("S ") else "m2"


def read_files(paths: Sequence[Path], format: str, unit: Unit) -> tuple[Sentence, ...]:
    if format == "m2":
        return read_m2(paths[0])
    sources = read_lines(paths[0])
    columns = [read_hypotheses(path, len(sources), str(paths[0])) for path in paths[1:]]
    return tuple(
        Sentence(source, tuple(rest)) for source, *rest in zip(sources, *columns, strict=True)
    )
