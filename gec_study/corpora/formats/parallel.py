"""A file of sources and any number of files of references, line for line."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from gec_study.corpora.formats.checks import mostly_alike
from gec_study.corpora.formats.columns import Row
from gec_study.corpora.lines import read_lines
from gec_study.errors import GecStudyError, GecStudyWarning

_ENOUGH_TO_JUDGE = 10


def read_parallel(paths: Sequence[Path]) -> list[Row]:
    columns = [read_lines(path) for path in paths]
    filled = [_without_spare_lines(lines) for lines in columns]
    count = max(filled)
    for path, lines, length in zip(paths, columns, filled, strict=True):
        if len(lines) < count:
            raise GecStudyError(
                f"{path} has {length:,} lines but {paths[filled.index(count)]} has {count:,}. "
                "Parallel files need one line for each sentence, in the same order."
            )
        del lines[count:]
    sources, *references = columns
    for path, lines in zip(paths[1:], references, strict=True):
        _check_alignment(list(zip(sources, lines, strict=True)), paths[0], path)
    rows = enumerate(zip(*columns, strict=True), 1)
    return [Row(line, texts[0], texts[1:]) for line, texts in rows]


def _without_spare_lines(lines: Sequence[str]) -> int:
    return next((length for length in range(len(lines), 0, -1) if lines[length - 1]), 0)


def _check_alignment(pairs: Sequence[tuple[str, str]], source: Path, reference: Path) -> None:
    one_sided = [line for line, (one, other) in enumerate(pairs, 1) if bool(one) != bool(other)]
    if len(pairs) >= _ENOUGH_TO_JUDGE and not mostly_alike(pairs):
        problem = "most lines have few words in common"
    elif one_sided:
        problem = f"line {one_sided[0]} is blank in only one ({len(one_sided):,} such in all)"
    else:
        return
    warnings.warn(
        f"{source} and {reference}: {problem}. Check that they match line for line.",
        GecStudyWarning,
        stacklevel=2,
    )
