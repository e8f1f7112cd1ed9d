"""The (source, target) pairs that a corpus offers for training."""

import zlib
from dataclasses import dataclass

from gec_study.corpora.corpus import Corpus, Sentence


@dataclass(frozen=True)
class TrainingPairs:
    pairs: list[tuple[str, str]]
    skipped_flawed: int


def training_pairs(corpus: Corpus, keep_unchanged: bool) -> TrainingPairs:
    pairs = [pair for sentence in corpus.sentences for pair in pairs_of(sentence, keep_unchanged)]
    return TrainingPairs(pairs, sum(sentence.flawed for sentence in corpus.sentences))


def pairs_of(sentence: Sentence, keep_unchanged: float) -> list[tuple[str, str]]:
    """One pair for each distinct reference, if the sentence's edits can be trusted.

    A share of the unchanged pairs is chosen by their text, so a larger share holds a smaller one.
    """
    references = () if sentence.flawed else dict.fromkeys(sentence.references)
    source = sentence.source
    kept = keep_unchanged == 1 or zlib.crc32(source.encode()) < keep_unchanged * 2**32
    return [(source, text) for text in references if kept or text != source]
