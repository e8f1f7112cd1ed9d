"""Tokenises a hypothesis as its source is tokenised. The gold's corrections play no part."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from gec_study.corpora.corpus import Corpus
from gec_study.corpora.segmenting import segmenter_for
from gec_study.corpora.tokens import match_punctuation, spelling, tokenize, word_tokenizer


def tokenize_like(hypotheses: Sequence[str], gold: Corpus) -> list[str]:
    """Text that stands in the source is cut as it is there; new text, by spaCy's rules or jieba."""
    hypotheses = match_punctuation(hypotheses, gold.sources)
    if gold.unit == "char":
        return tokenize(hypotheses, "char")
    if gold.language == "zh":
        words = segmenter_for(tuple(gold.sources)).words
        return [words(*pair) for pair in zip(hypotheses, gold.sources, strict=True)]
    by_rule = rules_of(gold)
    return [cut_like(*pair, by_rule) for pair in zip(hypotheses, gold.sources, strict=True)]


def cut_like(text: str, source: str, by_rule: Callable[[str], str]) -> str:
    before = source.split()
    tokens = [token for chunk in text.split() for token in _cut(chunk, before, by_rule)]
    compounds = [token for token in before if re.search(r"\w[-/]\w", token)]
    return " ".join(_rejoin(tokens, compounds))


def rules_of(gold: Corpus) -> Callable[[str], str]:
    """spaCy and BEA-2019 cut words at hyphens and slashes; CoNLL and JFLEG do not."""
    if gold.language == "zh":
        return segmenter_for(tuple(gold.sources)).words
    cut, text = word_tokenizer(gold.language), " ".join(gold.sources)
    if len(re.findall(r"\w[-/]\w", text)) <= len(re.findall(r"\w [-/] \w", text)):
        return cut
    return lambda chunk: re.sub(r"(?<=\w) ([-/]) (?=\w)", r"\1", cut(chunk))


def _cut(chunk: str, source: list[str], by_rule: Callable[[str], str]) -> list[str]:
    if chunk in source:
        return [chunk]
    copied = spelling(source, chunk)
    # Letters that the system joined ("some times") are its correction, and stay joined.
    if copied and not any(a[-1].isalnum() and b.isalnum() for a, b in pairwise(copied)):
        return copied
    return _rejoin(by_rule(chunk).split(), source)


def _rejoin(tokens: list[str], wholes: list[str]) -> list[str]:
    for whole in sorted(wholes, key=len, reverse=True):
        while len(pieces := spelling([t if t != whole else " " for t in tokens], whole)) > 1:
            tokens = f" {' '.join(tokens)} ".replace(f" {' '.join(pieces)} ", f" {whole} ").split()
    return tokens
