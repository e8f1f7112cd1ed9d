"""What a corpus holds, in numbers."""

import statistics
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from gec_study.corpora.corpus import Corpus, Edit


@dataclass(frozen=True)
class CorpusStats:
    """Lengths are the sources', in tokens. A sentence is `changed` if any reference differs."""

    sentences: int
    references: int
    changed: int
    flawed: int
    tokens: int
    shortest: int
    median: float
    longest: int


def corpus_stats(corpus: Corpus) -> CorpusStats:
    sentences = corpus.sentences
    lengths = [len(sentence.source.split()) for sentence in sentences]
    return CorpusStats(
        sentences=len(sentences),
        references=sum(len(sentence.references) for sentence in sentences),
        changed=sum(any(text != one.source for text in one.references) for one in sentences),
        flawed=sum(sentence.flawed for sentence in sentences),
        tokens=sum(lengths),
        shortest=min(lengths),
        median=statistics.median(lengths),
        longest=max(lengths),
    )


def edits_by_type(annotations: Iterable[tuple[Edit, ...]]) -> dict[str, int]:
    """The commonest type first."""
    return dict(Counter(edit.type for edits in annotations for edit in edits).most_common())
