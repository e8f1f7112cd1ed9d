"""Cuts text into tokens. Only the text itself decides where: never a gold correction."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from gec_study.corpora.corpus import Unit
from gec_study.errors import GecStudyError


def tokenize(lines: Iterable[str], unit: Unit = "word", language: str = "en") -> list[str]:
    """Words by spaCy's rules, as in the BEA-2019 data, or single characters."""
    cut = characters if unit == "char" else word_tokenizer(language)
    return [cut(line) for line in lines]


def characters(text: str) -> str:
    return " ".join("".join(text.replace("\ufeff", "").split()))


def word_tokenizer(language: str) -> Callable[[str], str]:
    rules = _spacy_rules(language)
    return lambda text: " ".join(token.text for token in rules(" ".join(text.split())))


@cache
def _spacy_rules(language: str) -> Any:
    if language == "zh":
        raise GecStudyError(
            "Chinese cannot be cut into words here: the official segmenter, PKUNLP, cannot be "
            "installed. Use characters (unit 'char'), or segment the text yourself."
        )
    try:
        import spacy
    except ImportError:
        raise GecStudyError("Tokenising words needs spaCy: run `pip install spacy`.") from None
    try:
        return spacy.blank(language).tokenizer
    except ImportError as error:
        raise GecStudyError(
            f"spaCy cannot tokenise the language {language!r}: {error} "
            "Give a code such as 'en' or 'de', or tokenise the text yourself."
        ) from None
