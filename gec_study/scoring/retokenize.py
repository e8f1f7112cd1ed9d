"""Tokenises a hypothesis as its source is tokenised. The gold's corrections play no part."""

from collections.abc import Sequence
from itertools import pairwise

from gec_study.corpora.corpus import Corpus
from gec_study.corpora.tokens import tokenize, word_tokenizer
from gec_study.scoring.fit import may_be_cut, spelling


def tokenize_like(hypotheses: Sequence[str], gold: Corpus) -> list[str]:
    """Text that stands in the source is cut as it is there; new text, by spaCy's rules."""
    if gold.unit == "char":
        return tokenize(hypotheses, "char")
    cut = word_tokenizer(gold.language)
    lines = []
    for hypothesis, source in zip(hypotheses, gold.sources, strict=True):
        tokens, known = [], source.split()
        for chunk in hypothesis.split():
            if not may_be_cut(chunk) and cut(chunk) == chunk:
                tokens.append(chunk)
            else:
                tokens += _cut_chunk(chunk, known, cut(chunk).split())
        lines.append(" ".join(_rejoin(tokens, known)))
    return lines


def _cut_chunk(chunk: str, source: list[str], by_rule: list[str]) -> list[str]:
    if chunk in source:
        return [chunk]
    copied = spelling(source, chunk)
    # Letters that the system joined ("some times,") are its correction, and stay joined.
    if copied and not any(a[-1].isalnum() and b.isalnum() for a, b in pairwise(copied)):
        return copied
    return _rejoin(by_rule, source, anywhere=True)


def _rejoin(tokens: list[str], source: list[str], anywhere: bool = False) -> list[str]:
    """Puts together source tokens that were cut apart: across spaces, only at - and /."""
    for whole in sorted(set(source), key=lambda token: (-len(token), token)):
        if len(whole) < 2 or not (anywhere or "-" in whole or "/" in whole):
            continue
        if len(pieces := spelling(tokens, whole)) > 1:
            line = f" {' '.join(tokens)} ".replace(f" {' '.join(pieces)} ", f" {whole} ")
            tokens = line.split()
    return tokens
