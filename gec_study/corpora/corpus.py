"""Sentences, their corrections and the edits between them.

Text is always tokenised, with one space between tokens.
"""

from dataclasses import dataclass, field
from typing import Literal

Unit = Literal["word", "char"]


@dataclass(frozen=True, slots=True)
class Edit:
    """Replace source tokens `start:end` with any one of `corrections`; "" deletes them."""

    start: int
    end: int
    corrections: tuple[str, ...]
    type: str

    @property
    def correction(self) -> str:
        return self.corrections[0]


@dataclass(frozen=True, slots=True)
class Sentence:
    """A source with one corrected text for each annotator.

    `annotations` maps annotator ids to their edits, in file order, and is None for parallel text.
    An annotator who changed nothing has no edits; one who did not annotate is absent.
    `flawed` marks edits that overlap or leave the sentence, so that `references` cannot be trusted.
    `group` is a label, such as the writer's level. `unannotated_by` lists the annotators who
    marked the sentence as impossible to annotate.
    """

    source: str
    references: tuple[str, ...]
    annotations: dict[int, tuple[Edit, ...]] | None = field(default=None, hash=False)
    flawed: bool = False
    # Out of `repr`, which the practice corpus's identity hashes.
    group: str = field(default="", compare=False, repr=False)
    unannotated_by: tuple[int, ...] = field(default=(), compare=False, repr=False)


@dataclass(frozen=True)
class Corpus:
    name: str
    sentences: tuple[Sentence, ...]
    unit: Unit = "word"
    language: str = "en"

    @property
    def sources(self) -> list[str]:
        return [sentence.source for sentence in self.sentences]
