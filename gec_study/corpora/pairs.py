"""The (source, target) pairs that a corpus offers for training."""

from dataclasses import dataclass

from gec_study.corpora.corpus import Corpus


@dataclass(frozen=True)
class TrainingPairs:
    pairs: list[tuple[str, str]]
    skipped_flawed: int


def training_pairs(corpus: Corpus, keep_unchanged: bool) -> TrainingPairs:
    """One pair for each distinct reference of each sentence whose edits can be trusted."""
    pairs = [
        (sentence.source, reference)
        for sentence in corpus.sentences
        if not sentence.flawed
        for reference in dict.fromkeys(sentence.references)
        if keep_unchanged or reference != sentence.source
    ]
    return TrainingPairs(pairs, sum(sentence.flawed for sentence in corpus.sentences))
