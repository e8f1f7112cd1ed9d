"""The (source, target) pairs that a corpus offers for training."""

from dataclasses import dataclass

from gec_study.corpora.corpus import Corpus, Sentence


@dataclass(frozen=True)
class TrainingPairs:
    pairs: list[tuple[str, str]]
    skipped_flawed: int


def training_pairs(corpus: Corpus, keep_unchanged: bool) -> TrainingPairs:
    pairs = [pair for sentence in corpus.sentences for pair in pairs_of(sentence, keep_unchanged)]
    return TrainingPairs(pairs, sum(sentence.flawed for sentence in corpus.sentences))


def pairs_of(sentence: Sentence, keep_unchanged: bool) -> list[tuple[str, str]]:
    """One pair for each distinct reference, if the sentence's edits can be trusted."""
    references = () if sentence.flawed else dict.fromkeys(sentence.references)
    source = sentence.source
    return [(source, text) for text in references if keep_unchanged or text != source]
