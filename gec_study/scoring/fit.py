"""Checks that hypotheses belong to the gold's sources and are tokenised like them."""

import re
import warnings
from collections.abc import Sequence
from itertools import groupby

from gec_study.corpora.corpus import Corpus
from gec_study.errors import GecStudyError, GecStudyWarning

_HAN = "\u3400-\u9fff"
# Words, with Chinese by the character: the same pieces however the text was tokenised.
_PIECE = re.compile(rf"[{_HAN}]|[^\W{_HAN}]+")
_NOT_A_LETTER = re.compile(rf"[\W{_HAN}]")
_LEAST_SHARED = 0.4
_FEWEST_LINES_TO_REFUSE = 3
_SUSPECT_RUN = 10
_RECUT_SHARE = 0.03


def check_fit(hypotheses: Sequence[str], gold: Corpus, name: str) -> None:
    pairs = enumerate(zip(hypotheses, gold.sources, strict=True), 1)
    lines = [(number, hypothesis, source) for number, (hypothesis, source) in pairs if hypothesis]
    _check_origin(lines, name, gold.name)
    recut = [(n, token) for n, *pair in lines if (token := _recut_token(*pair))]
    if len(recut) > _RECUT_SHARE * len(lines):
        number, token = recut[0]
        remedy = "Add --tokenize"
        if (gold.language, gold.unit) == ("zh", "word"):
            remedy = "Segment it as the gold is, or use a gold over characters with --tokenize"
        _warn(
            f"{name} is not tokenised like {gold.name} in {len(recut):,} of {len(hypotheses):,} "
            f"lines, first at line {number} ({token[:30]!r}), which lowers its score. {remedy}."
        )


def _check_origin(lines: list[tuple[int, str, str]], name: str, gold: str) -> None:
    runs = [
        [line[0] for line in run]
        for foreign, run in groupby(lines, key=lambda line: _is_foreign(*line[1:]))
        if foreign
    ]
    count, longest = sum(map(len, runs)), max(runs, key=len, default=[])
    if count >= _FEWEST_LINES_TO_REFUSE and count > len(lines) / 2:
        raise GecStudyError(
            f"{name} belongs to another source than {gold}: {count:,} of its lines, such as line "
            f"{longest[0]}, share few words with theirs. Check the gold and the order of the "
            "lines, or add --no-check if the output really is this poor."
        )
    if len(longest) >= _SUSPECT_RUN:
        _warn(
            f"{name}, lines {longest[0]} to {longest[-1]}, share few words with their sources in "
            f"{gold}. Check whether a line was lost or split there."
        )


def _is_foreign(hypothesis: str, source: str) -> bool:
    if hypothesis == source:
        return False
    pieces = set(_PIECE.findall(hypothesis.lower()))
    return len(pieces.intersection(_PIECE.findall(source.lower()))) < _LEAST_SHARED * len(pieces)


def _recut_token(hypothesis: str, source: str) -> str | None:
    """A token of one side that the other side has as several."""
    if hypothesis == source:
        return None
    ours, theirs = hypothesis.split(), source.split()
    for one, other in (ours, theirs), (theirs, ours):
        known = set(other)
        for token in one:
            if token not in known and may_be_cut(token) and spelling(other, token):
                return token
    return None


def is_chinese(text: str) -> bool:
    pieces = _PIECE.findall(text)
    return 2 * len(re.findall(f"[{_HAN}]", text)) > len(pieces)


def may_be_cut(token: str) -> bool:
    """Joining or splitting plain letters ("some times") is a correction, and not tokenisation."""
    return bool(_NOT_A_LETTER.search(token))


def spelling(tokens: list[str], text: str) -> list[str]:
    """The first run of neighbouring `tokens` that makes up `text`, or no tokens."""
    for first in range(len(tokens)) if text in "".join(tokens) else ():
        rest, last = text, first
        while last < len(tokens) and rest.startswith(tokens[last]):
            rest, last = rest.removeprefix(tokens[last]), last + 1
        if not rest:
            return tokens[first:last]
    return []


def _warn(message: str) -> None:
    warnings.warn(message, GecStudyWarning, stacklevel=2)
