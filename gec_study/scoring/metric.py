"""What a metric must offer. Each is a frozen dataclass whose fields are its options."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gec_study.corpora.corpus import Sentence
from gec_study.corpora.dataset import Dataset
from gec_study.errors import GecStudyError
from gec_study.scoring.scores import Counts, ScoredSentence


class Measurement(NamedTuple):
    value: float
    beta: float | None
    sentences: tuple[ScoredSentence, ...]
    settings: dict[str, object]  # for the signature
    caveats: tuple[str, ...] = ()  # keys of `caveats.CAVEATS`
    recall_only: bool = False  # the gold's edits have types, and the output's have none


class Metric(ABC):
    @abstractmethod
    def identity(self) -> str:
        """The versions that a result depends on."""

    def require(self, gold: Dataset) -> None:
        """Raise, without loading anything heavy, if `gold` cannot be scored here."""
        self.identity()

    @abstractmethod
    def measure(self, system: Sequence[Sentence], gold: Sequence[Sentence]) -> Measurement:
        """`system` has the gold's sources, with the hypotheses in place of references."""


@dataclass(frozen=True)
class FScore(Metric):
    beta: float = 0.5

    def __post_init__(self) -> None:
        check_beta(self.beta)

    def _measurement(self, scored: list[ScoredSentence], **settings: object) -> Measurement:
        total, beta = Counts.of(e for sentence in scored for e in sentence.edits), float(self.beta)
        return Measurement(total.f(beta), beta, tuple(scored), {"beta": beta, **settings})


def check_beta(beta: object) -> None:
    if not (isinstance(beta, int | float) and 0 < beta < math.inf):
        raise GecStudyError(f"beta is {beta!r}: give a number above 0, such as 0.5.")


def check_choice(option: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise GecStudyError(f"{option} is {value!r}: use one of {', '.join(choices)}.")


def first_texts(system: Sequence[Sentence]) -> list[str]:
    return [(sentence.references or (sentence.source,))[0] for sentence in system]
