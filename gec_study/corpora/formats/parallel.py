"""A file of sources and any number of files of references, line for line."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from gec_study.corpora.formats.checks import Sample, mostly_alike
from gec_study.corpora.formats.columns import Row
from gec_study.corpora.lines import normalise, stream_lines
from gec_study.errors import GecStudyError, GecStudyWarning

_ENOUGH_TO_JUDGE = 10


def read_parallel(paths: Sequence[Path]) -> Iterator[Row]:
    count = _common_length(paths)
    alignments = [_Alignment(paths[0], path) for path in paths[1:]]
    columns = [islice(stream_lines(path), count) for path in paths]
    for line, texts in enumerate(zip(*columns, strict=True), 1):
        source, *references = (normalise(*each, line) for each in zip(texts, paths, strict=True))
        for alignment, reference in zip(alignments, references, strict=True):
            alignment.add(source, reference)
        yield Row(line, source, tuple(references))
    for alignment in alignments:
        alignment.warn_if_doubtful()


def _common_length(paths: Sequence[Path]) -> int:
    """The number of sentences. Blank lines after the last one do not count."""
    lengths, filled = zip(*map(_lengths, paths), strict=True)
    count = max(filled)
    for path, length, own in zip(paths, lengths, filled, strict=True):
        if length < count:
            raise GecStudyError(
                f"{path} has {own:,} lines but {paths[filled.index(count)]} has {count:,}. "
                "Parallel files need one line for each sentence, in the same order."
            )
    return count


def _lengths(path: Path) -> tuple[int, int]:
    """The number of the last line, and of the last that is not blank."""
    length = filled = 0
    for length, line in enumerate(stream_lines(path), 1):
        if line.strip():
            filled = length
    if not length:
        raise GecStudyError(f"{path} is empty. It should hold one sentence a line.")
    return length, filled


class _Alignment:
    """Watches whether a file of references matches the sources line for line."""

    def __init__(self, source: Path, reference: Path) -> None:
        self.files = f"{source} and {reference}"
        self.pairs: Sample[tuple[str, str]] = Sample()
        self.one_sided = self.first_one_sided = 0

    def add(self, source: str, reference: str) -> None:
        self.pairs.add((source, reference))
        if bool(source) != bool(reference):
            self.one_sided += 1
            self.first_one_sided = self.first_one_sided or self.pairs.seen

    def warn_if_doubtful(self) -> None:
        if self.pairs.seen >= _ENOUGH_TO_JUDGE and not mostly_alike(self.pairs.items):
            problem = "most lines have few words in common"
        elif self.one_sided:
            problem = (
                f"line {self.first_one_sided} is blank in only one ({self.one_sided:,} such in all)"
            )
        else:
            return
        warnings.warn(
            f"{self.files}: {problem}. Check that they match line for line.",
            GecStudyWarning,
            stacklevel=2,
        )
