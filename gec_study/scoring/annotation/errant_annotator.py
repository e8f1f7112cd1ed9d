"""ERRANT's own alignment, merging and typing, fed in batches. Importing this loads spaCy."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import errant
import spacy
from spacy.tokens import Doc

from gec_study.scoring.annotation.cache import Cache

Span = tuple[int, int, int, int]


class _Token(NamedTuple):
    """What ERRANT reads to align and merge. spaCy would build a token anew at every look."""

    text: str
    orth: int
    lower: int
    lower_: str
    lemma: int
    pos: int
    tag_: str


class _Span(list):
    text = ""  # read, but not used, when ERRANT wraps a span as an edit


class _Sentence(list):
    def __getitem__(self, span: Any) -> _Span:
        return _Span(super().__getitem__(span))


@cache
def _errant() -> Any:
    return errant.load("en", spacy.load("en_core_web_sm", exclude=["ner", "senter"]))


def extract(pairs: Sequence[tuple[str, str]], parses: Cache) -> Iterator[list]:
    """For each (source, target), the rows (start, end, correction, type) of `errant_parallel`."""
    for source, target in _parse_pairs(pairs, parses):
        old, new = (
            [_Token(t.text, t.orth, t.lower, t.lower_, t.lemma, t.pos, t.tag_) for t in doc]
            for doc in (source, target)
        )
        # ERRANT traces back from the end and always keeps equal tokens, so these change nothing.
        while old and new and old[-1].orth == new[-1].orth:
            del old[-1], new[-1]
        alignment = _errant().align(old, new)
        alignment.orig, alignment.cor = _Sentence(old), _Sentence(new)
        spans = [[e.o_start, e.o_end, e.c_start, e.c_end] for e in _errant().merge(alignment)]
        yield [_row(_errant().import_edit(source, target, span, min=False)) for span in spans]


def classify(jobs: Sequence[tuple[str, str, tuple[Span, ...]]], parses: Cache) -> Iterator[list]:
    """For each (source, target, spans in both), the minimised rows of `errant_m2 -gold`."""
    documents = _parse_pairs([job[:2] for job in jobs], parses)
    for (source, target), (*_, spans) in zip(documents, jobs, strict=True):
        yield [_row(_errant().import_edit(source, target, list(span))) for span in spans]


def _row(edit: Any) -> list:
    return [edit.o_start, edit.o_end, " ".join(token.text for token in edit.c_toks), edit.type]


def _parse_pairs(pairs: Sequence[tuple[str, str]], parses: Cache) -> list[tuple[Doc, Doc]]:
    """Only the sources' parses are kept: they recur with every system, and targets do not."""
    nlp = _errant().nlp
    sources = dict.fromkeys(source for source, _ in pairs)
    documents = {
        text: Doc(nlp.vocab, text.split(), **columns)
        for text, columns in parses.read(sources).items()
    }
    new = list(dict.fromkeys(text for pair in pairs for text in pair if text not in documents))
    unparsed = (Doc(nlp.vocab, text.split()) for text in new)
    documents.update(zip(new, nlp.pipe(unparsed, batch_size=64), strict=True))
    parses.write({text: _columns(documents[text]) for text in new if text in sources})
    return [(documents[source], documents[target]) for source, target in pairs]


def _columns(document: Doc) -> dict[str, list]:
    return {
        "tags": [token.tag_ for token in document],
        "pos": [token.pos_ for token in document],
        "lemmas": [token.lemma_ for token in document],
        "heads": [token.head.i for token in document],
        "deps": [token.dep_ for token in document],
    }
