"""Whether a model is scored on sentences that it was trained on."""

from collections.abc import Iterable, Sequence

from gec_study.corpora.corpus import Sentence


def shared_sentences(train: Iterable[Sentence], others: Sequence[Iterable[str]]) -> list[int]:
    """For each set of sources, how many stand in `train`, as a source or as a correction.

    Spaces are ignored, so that two tokenisations of one sentence still match.
    """
    sought = [[source.replace(" ", "") for source in sources if source] for sources in others]
    unseen = set[str]().union(*sought)
    for sentence in train:
        for text in (sentence.source, *sentence.references):
            unseen.discard(text.replace(" ", ""))
    return [sum(source not in unseen for source in sources) for sources in sought]
