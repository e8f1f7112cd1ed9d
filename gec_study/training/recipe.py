"""How a model is trained."""

import math
from dataclasses import dataclass

from gec_study.settings import Settings, added_later


@dataclass(frozen=True, kw_only=True)
class Recipe(Settings):
    """An update sums `accumulate` batches, each of at most `batch_tokens` with its padding.

    Training ends after `epochs` or after `updates`, whichever is given, or once `patience` epochs
    in a row bring no lower dev loss. Dev is evaluated `evaluations_per_epoch` times an epoch, every
    `evaluate_every` updates and at the end, and the best of these checkpoints is kept.
    Pairs with a side of more than `max_length` subwords are left out. `betas` are Adam's.

    Each evaluation also decodes and scores `scored_sentences` of dev, greedily. With
    `choose_by="score"`, that score takes the dev loss's place for checkpoints and patience.

    The loss of an edited target token counts `edit_weight` times. Each source token is masked with
    the probability `source_dropout`. The weights that are kept are the mean of the best
    `averaged_checkpoints`.
    """

    epochs: int | None = None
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
    updates: int | None = added_later(None)
    evaluate_every: int | None = added_later(None)
    evaluations_per_epoch: int = added_later(1)
    betas: tuple[float, float] = added_later((0.9, 0.98))
    scored_sentences: int = added_later(0)
    choose_by: str = added_later("loss")
    edit_weight: float = added_later(1.0)
    source_dropout: float = added_later(0.0)
    averaged_checkpoints: int = added_later(1)

    def __post_init__(self) -> None:
        one_length = (self.epochs is None) != (self.updates is None)
        self._expect("epochs", one_length, "either epochs or updates, and None for the other")
        self._expect_whole("batch_tokens", "accumulate", "max_length", "evaluations_per_epoch")
        optional = ("epochs", "updates", "patience", "evaluate_every")
        self._expect_whole(*(name for name in optional if getattr(self, name) is not None))
        self._expect_whole("warmup", least=0)
        self._expect_whole("averaged_checkpoints")
        self._expect_within("edit_weight", "(0, inf)")
        self._expect_within("source_dropout", "[0, 1)")
        self._expect_one_of("choose_by", ("loss", "score"))
        self._expect_whole("scored_sentences", least=int(self.choose_by == "score"))
        self._expect_within("learning_rate", "(0, inf)")
        self._expect_within("dropout", "[0, 1)")
        self._expect_within("label_smoothing", "[0, 1)")
        self._expect_within("weight_decay", "[0, inf)")
        self._expect_one_of("schedule", ("inverse-sqrt", "linear", "cosine", "constant"))
        self._expect_one_of("optimizer", ("adam", "adafactor"))
        usable = isinstance(self.betas, tuple | list) and len(self.betas) == 2
        self._expect(
            "betas", usable and all(0 <= b < 1 for b in self.betas), "two numbers in [0, 1)"
        )
        object.__setattr__(self, "betas", tuple(self.betas))
        for_adam = self.optimizer == "adam" or self.betas == Recipe.betas
        self._expect("betas", for_adam, "them with the optimizer 'adam' only")
        if self.schedule == "inverse-sqrt":
            self._expect("warmup", self.warmup > 0, "1 or more for the inverse-sqrt schedule")
        if self.clip_norm is not None:
            self._expect_within("clip_norm", "(0, inf)")

    def planned(self, updates_per_epoch: int) -> int:
        return self.updates or (self.epochs or 0) * updates_per_epoch

    def evaluates(self, update: int, updates_per_epoch: int) -> bool:
        """Whether dev is evaluated after this update."""
        before, now = (
            count * self.evaluations_per_epoch // updates_per_epoch
            for count in (update - 1, update)
        )
        on_the_interval = self.evaluate_every is not None and update % self.evaluate_every == 0
        return now > before or on_the_interval or update == self.planned(updates_per_epoch)

    def rate(self, update: int, planned: int) -> float:
        """The learning rate of an update, counted from 1."""
        if update <= self.warmup:
            return self.learning_rate * update / self.warmup
        if self.schedule == "inverse-sqrt":
            return self.learning_rate * math.sqrt(self.warmup / update)
        if self.schedule == "linear":
            return self.learning_rate * (planned - update + 1) / (planned - self.warmup)
        if self.schedule == "cosine":
            done = (update - self.warmup - 1) / (planned - self.warmup)
            return self.learning_rate * (1 + math.cos(math.pi * done)) / 2
        return self.learning_rate
