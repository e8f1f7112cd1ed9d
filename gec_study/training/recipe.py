"""How a model is trained."""

import math
from dataclasses import dataclass

from gec_study.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Recipe(Settings):
    """An update sums `accumulate` batches, each of at most `batch_tokens` with its padding.

    Training ends after `epochs`, or once `patience` epochs in a row bring no lower dev loss.
    Pairs with a side of more than `max_length` pieces are left out.
    """

    epochs: int
    learning_rate: float
    warmup: int = 4000
    schedule: str = "inverse-sqrt"
    optimizer: str = "adam"
    batch_tokens: int = 4096
    accumulate: int = 1
    dropout: float = 0.1
    label_smoothing: float = 0.1
    weight_decay: float = 0.0
    clip_norm: float | None = 1.0
    patience: int | None = None
    max_length: int = 256

    def __post_init__(self) -> None:
        self._expect_whole("epochs", "batch_tokens", "accumulate", "max_length")
        self._expect_whole("warmup", least=0)
        self._expect_within("learning_rate", "(0, inf)")
        self._expect_within("dropout", "[0, 1)")
        self._expect_within("label_smoothing", "[0, 1)")
        self._expect_within("weight_decay", "[0, inf)")
        self._expect_one_of("schedule", ("inverse-sqrt", "linear", "constant"))
        self._expect_one_of("optimizer", ("adam", "adafactor"))
        if self.schedule == "inverse-sqrt":
            self._expect("warmup", self.warmup > 0, "1 or more for the inverse-sqrt schedule")
        if self.clip_norm is not None:
            self._expect_within("clip_norm", "(0, inf)")
        if self.patience is not None:
            self._expect_whole("patience")

    def rate(self, update: int, planned: int) -> float:
        """The learning rate of an update, counted from 1."""
        if update <= self.warmup:
            return self.learning_rate * update / self.warmup
        if self.schedule == "inverse-sqrt":
            return self.learning_rate * math.sqrt(self.warmup / update)
        if self.schedule == "linear":
            return self.learning_rate * (planned - update + 1) / (planned - self.warmup)
        return self.learning_rate
