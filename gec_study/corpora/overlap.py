"""Whether a model is scored on sentences that it was trained on."""

from gec_study.corpora.corpus import Corpus


def shared_sentences(train: Corpus, other: Corpus) -> int:
    """How many sources of `other` stand in `train`, as a source or as a correction.

    Spaces are ignored, so that two tokenisations of one sentence still match.
    """
    sought = [source.replace(" ", "") for source in other.sources if source]
    unseen = set(sought)
    for sentence in train.sentences:
        for text in (sentence.source, *sentence.references):
            unseen.discard(text.replace(" ", ""))
    return sum(source not in unseen for source in sought)
