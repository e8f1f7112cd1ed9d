"""How large a corpus will be in pieces, told before anything is built or even fetched."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from gec_study.corpora.dataset import Dataset
from gec_study.corpora.named.catalogue import data_folder, named_origin
from gec_study.corpora.origins import Joined, Origin, Selection
from gec_study.corpora.pairs import pairs_of


@dataclass(frozen=True)
class Text:
    sentences: float
    changed: float
    tokens_each: float


# For sets that are not installed. The shares of changed sentences in training sets are rough.
PUBLISHED = {
    "wi-locness-train": Text(34_308, 0.66, 20),
    "fce-train": Text(28_350, 0.63, 18),
    "nucle": Text(57_151, 0.38, 24),
    "lang8": Text(1_037_561, 0.48, 13),
    "nlpcc2018-train": Text(1_200_000, 0.9, 20),
    "bea-dev": Text(4_384, 0.65, 20),
    "bea-test": Text(4_477, 0.65, 19),
    "conll-2014": Text(1_312, 0.8, 23),
    "jfleg-test": Text(747, 0.86, 19),
}
WIKIPEDIA_TOKENS = 24
# A vocabulary of N pieces cuts a word into about 1 + this / N. Wikipedia has rarer words.
SPLITTING, SPLITTING_OF_SEED_TEXT = 700, 1900
PRETRAINED_PIECES_A_WORD = 1.15


@dataclass(frozen=True)
class Size:
    sentences: float
    pieces: float


def size_of(data: Dataset, vocabulary: int | None, unchanged: float = 1) -> Size | None:
    """`vocabulary` is its size, or None for a pretrained model's."""
    if (text := _published(data.origin) if data.missing() else _counted(data)) is None:
        return None
    sentences = text.sentences * (
        1 if unchanged == 1 else text.changed + unchanged * max(1 - text.changed, 0)
    )
    splitting = 0 if data.synthetic or data.unit == "char" else SPLITTING
    return Size(sentences, sentences * _pieces(text.tokens_each, vocabulary, splitting))


def seed_size(data: Dataset, sentences: float, max_tokens: int, vocabulary: int | None) -> Size:
    if data.synthetic and (text := _counted(data)):
        each = _pieces(text.tokens_each, vocabulary, 0)
    else:
        tokens = min(WIKIPEDIA_TOKENS, 0.65 * max_tokens)
        each = _pieces(tokens, vocabulary, SPLITTING_OF_SEED_TEXT)
    return Size(sentences, sentences * each)


def _pieces(tokens: float, vocabulary: int | None, splitting: float) -> float:
    """Of one sentence, with its END token."""
    return 1 + tokens * (1 + splitting / vocabulary if vocabulary else PRETRAINED_PIECES_A_WORD)


def _counted(data: Dataset) -> Text | None:
    return _count(data, data.identity())


@cache
def _count(data: Dataset, identity: str) -> Text | None:
    """Where there are corrections, `tokens_each` is their length."""
    sentences = changed = tokens = changed_tokens = 0
    for sentence in data.stream():
        targets = [target for _, target in pairs_of(sentence, keep_unchanged=False)]
        sentences, tokens = sentences + 1, tokens + len(sentence.source.split())
        changed += len(targets)
        changed_tokens += sum(len(target.split()) for target in targets)
    if not sentences:
        return None
    by_corrections = changed and data.role == "train"
    each = changed_tokens / changed if by_corrections else tokens / sentences
    return Text(sentences, changed / sentences, each)


def _published(origin: Origin) -> Text | None:
    if isinstance(origin, Joined):
        return _joined(map(_published, origin.parts))
    if not isinstance(origin, Selection):
        return _by_origin(data_folder()).get(origin)
    if (whole := _published(origin.whole)) is None:
        return None
    taken = min(origin.size, whole.sentences)
    sentences = whole.sentences - taken if origin.take == "rest" else taken
    return Text(sentences, whole.changed, whole.tokens_each)


@cache
def _by_origin(folder: Path) -> dict[Origin, Text]:
    return {named_origin(name): text for name, text in PUBLISHED.items()}


def _joined(texts: Iterable[Text | None]) -> Text | None:
    sentences = changed = tokens = 0.0
    for text in texts:
        if text is None:
            return None
        sentences += text.sentences
        changed += text.sentences * text.changed
        tokens += text.sentences * text.changed * text.tokens_each
    return Text(sentences, changed / sentences, tokens / changed)
