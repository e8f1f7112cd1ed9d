"""Steps that make text ready for a model."""

import itertools
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gec_study.corpora.corpus import Unit
from gec_study.corpora.dataset import Dataset
from gec_study.corpora.pairs import pairs_of
from gec_study.corpora.sizes import Size
from gec_study.errors import GecStudyError
from gec_study.models.architecture import Architecture, Start
from gec_study.models.pieces import Labels
from gec_study.models.pretrained.lora import LoRA
from gec_study.steps.pretrained import PretrainedFiles, start_from
from gec_study.steps.step import Facts, Step, Work

PAIRS_AT_A_TIME = 10_000


@dataclass(frozen=True)
class Vocabulary(Step):
    """At most `size` byte-pair pieces, learnt on both sides of `data` or on its targets."""

    data: Dataset
    size: int
    sides: str = "both"

    def __post_init__(self) -> None:
        self._expect_whole("size")
        self._expect_one_of("sides", ("both", "target"))

    @property
    def label(self) -> str:
        return f"vocabulary of {self.size} pieces from {self.data.name}"

    @property
    def unit(self) -> Unit:
        return self.data.unit

    @property
    def known_size(self) -> int | None:
        return self.size

    def has_the_pieces_of(self, other: Step) -> bool:
        return other == self

    def build(self, work: Work) -> Facts:
        from gec_study.models.subwords import Subwords

        pairs = _Pairs(self.data, keep_unchanged=True)
        both = self.sides == "both"
        lines = itertools.chain.from_iterable(pairs) if both else (pair[1] for pair in pairs)
        subwords = Subwords.learn(lines, self.size, self.data.unit)
        subwords.save(work.folder)
        return {"pieces": len(subwords)}


@dataclass(frozen=True)
class LabelVocabulary(Step):
    """Subwords, with the labels that an architecture learns from `data`, such as edit tags."""

    subwords: Vocabulary | PretrainedFiles
    labels: Labels
    data: Dataset

    @property
    def label(self) -> str:
        return f"learn the labels of {self.data.name}"

    @property
    def unit(self) -> Unit:
        return self.subwords.unit

    @property
    def known_size(self) -> int | None:
        return self.subwords.known_size

    def has_the_pieces_of(self, other: Step) -> bool:
        return other == self

    def build(self, work: Work) -> Facts:
        return {"labels": self.labels.learn(_Pairs(self.data, keep_unchanged=False), work.folder)}


AnyVocabulary = Vocabulary | PretrainedFiles | LabelVocabulary


def vocabulary_for(
    model: Architecture, given: AnyVocabulary | None, real: Sequence[Dataset], unit: Unit
) -> AnyVocabulary | None:
    """Labels are learnt from the given vocabulary's data, or else from the `real` training sets."""
    subwords = given.subwords if isinstance(given, LabelVocabulary) else given
    if published := model.published_model:
        subwords = PretrainedFiles(*published, unit)
    if subwords is None or model.labels is None:
        return subwords
    sets = (given.datasets() if given else []) or real
    return LabelVocabulary(subwords, model.labels, sum(sets[1:], sets[0])) if sets else None


def start_of(
    vocabulary: AnyVocabulary,
    path: Callable[[Step], Path],
    dropout: float = 0.0,
    lora: LoRA | None = None,
) -> Start:
    if not isinstance(vocabulary, LabelVocabulary):
        return start_from(path(vocabulary), dropout, lora)
    start = start_from(path(vocabulary.subwords), dropout, lora)
    return replace(start, pieces=vocabulary.labels.load(path(vocabulary), start.pieces))


@dataclass(frozen=True)
class GeneratedPairs(Step):
    """With a vocabulary, its folder holds its pairs as `training.token_pairs` writes them."""

    makes_pairs = True

    def expected_size(self, vocabulary: AnyVocabulary) -> Size | None:
        """Before it is made. None if it cannot be told."""
        return None

    @property
    def clean_text(self) -> Dataset | None:
        return None

    @property
    @abstractmethod
    def vocabulary(self) -> AnyVocabulary | None: ...

    @abstractmethod
    def text_pairs(self, work: Work) -> Iterator[tuple[str, str]]: ...

    @property
    def short_label(self) -> str:
        return self.label


@dataclass(frozen=True)
class Encode(Step):
    """A corpus's pairs as arrays of piece ids."""

    data: Dataset
    vocabulary: AnyVocabulary
    keep_unchanged: bool | float

    implied_at_version = 1

    @property
    def label(self) -> str:
        return f"encode {self.data.name}"

    def build(self, work: Work) -> Facts:
        found = _Pairs(self.data, self.keep_unchanged)
        _encode(found, self.vocabulary, work)
        note = (
            f"Training skips {found.skipped_flawed} sentences of {self.data.name} whose edits "
            "overlap or lie outside the sentence."
        )
        return {"pairs": found.count, "notes": [note] if found.skipped_flawed else []}


@dataclass(frozen=True)
class Recode(Step):
    """Generated pairs in the pieces of another vocabulary than their maker's."""

    corpus: GeneratedPairs
    vocabulary: AnyVocabulary

    implied_at_version = 1

    @property
    def label(self) -> str:
        return f"encode the {self.corpus.short_label}"

    def build(self, work: Work) -> Facts:
        _encode(self.corpus.text_pairs(work), self.vocabulary, work)
        return {}


def _encode(pairs: Iterable[tuple[str, str]], vocabulary: AnyVocabulary, work: Work) -> None:
    from gec_study.training.token_pairs import append_pairs

    pieces, rest = start_of(vocabulary, work.path).pieces, iter(pairs)
    while some := list(itertools.islice(rest, PAIRS_AT_A_TIME)):
        append_pairs(work.folder, *pieces.encode_pairs(*zip(*some, strict=True)))


@dataclass
class _Pairs:
    """A corpus's training pairs as a stream, which is counted as it is read."""

    data: Dataset
    keep_unchanged: float
    count: int = 0
    skipped_flawed: int = 0

    def __iter__(self) -> Iterator[tuple[str, str]]:
        for sentence in self.data.stream():
            pairs = pairs_of(sentence, self.keep_unchanged)
            self.count += len(pairs)
            self.skipped_flawed += sentence.flawed
            yield from pairs
        if not self.count:
            raise GecStudyError(
                f"{self.data.name} has no sentence with a correction to learn from. "
                "Check its references."
            )
