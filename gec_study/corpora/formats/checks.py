"""Notices a corpus that reads without error but is not what its user takes it for."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Generic, TypeVar

from gec_study.corpora.corpus import Sentence, Unit
from gec_study.errors import GecStudyError, GecStudyWarning

_SAMPLE = 200
_GLUED_MARK = re.compile(r"\w\w[.!?]$|\w\w, ")
_HAN = re.compile(r"[\u4e00-\u9fff]")
_HAN_RUN = re.compile(r"[\u4e00-\u9fff]{6}")
_WORD = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+")

T = TypeVar("T")


class Sample(Generic[T]):
    """A few hundred evenly spaced items of a stream whose length is not known."""

    def __init__(self) -> None:
        self.items: list[T] = []
        self.seen, self._step = 0, 1

    def add(self, item: T) -> None:
        if self.seen % self._step == 0:
            self.items.append(item)
            if len(self.items) > 2 * _SAMPLE:
                del self.items[1::2]
                self._step *= 2
        self.seen += 1


def mostly_alike(pairs: Sequence[tuple[str, str]]) -> bool:
    """Whether the second texts could be corrections of the first: they keep many of the words."""
    sample = pairs[:: len(pairs) // _SAMPLE + 1]
    alike = 0
    for pair in sample:
        one, other = (set(_WORD.findall(text.lower())) for text in pair)
        alike += 3 * len(one & other) >= max(len(one), len(other))
    return 2 * alike >= len(sample)


def check_tokens(sentences: Sequence[Sentence], unit: Unit, path: Path) -> None:
    sample = sentences[:: len(sentences) // _SAMPLE + 1]
    sources = [sentence.source for sentence in sample]
    in_characters = [len(text) <= 2 * text.count(" ") + 1 for text in sources]
    if unit == "char":
        if not _most(in_characters):
            raise GecStudyError(
                f"{path} counts its edits in words, so it cannot be read by characters. "
                "Use the unit 'word', or a character-level M2 file."
            )
        return
    refuse_unsegmented(sources, path)
    if _most(in_characters) and _most([bool(_HAN.search(text)) for text in sources]):
        _warn(f"{path} is cut into characters but read as words. Read it with the unit 'char'.")
    else:
        warn_if_untokenised(sources, path, "Tokenise it, or pass --tokenize (tokenize=True)")


def refuse_unsegmented(lines: Sequence[str], path: Path) -> None:
    if _most([bool(_HAN_RUN.search(text)) for text in lines]):
        raise GecStudyError(
            f"{path} is Chinese without spaces between words. Read it with the unit 'char'."
        )


def warn_if_untokenised(lines: Sequence[str], path: object, remedy: str) -> None:
    if _most([bool(_GLUED_MARK.search(text)) for text in lines]):
        _warn(
            f"{path} does not look tokenised: punctuation clings to its words, which changes "
            f"scores. {remedy}."
        )


def _most(findings: Sequence[bool]) -> bool:
    return 2 * sum(findings) > len(findings)


def _warn(message: str) -> None:
    warnings.warn(message, GecStudyWarning, stacklevel=3)
