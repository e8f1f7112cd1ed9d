"""What every preset holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self
from warnings import warn

from gec_study.corpora.dataset import Dataset
from gec_study.errors import GecStudyError, GecStudyWarning
from gec_study.models.architecture import Architecture
from gec_study.models.architectures import Transformer
from gec_study.settings import Settings, hint
from gec_study.steps.best_settings import BestOf
from gec_study.steps.evaluate import Decode, Score
from gec_study.steps.prepare import Vocabulary
from gec_study.steps.train import PLAIN, Train
from gec_study.training.objectives import Objective
from gec_study.training.recipe import Recipe

SIZES = ("practice", "cpu", "gpu", "paper")
REVISION = 2

TINY = Transformer(layers=2, width=64, feed_forward=128, heads=4, norm="pre", start="copying")
SMALL = TINY.but(width=128, feed_forward=256)
MEDIUM = TINY.but(layers=4, width=256, feed_forward=1024)
BASE = Transformer()
BIG = Transformer(width=1024, feed_forward=4096, heads=16)

TINY_RECIPE = Recipe(
    epochs=6, learning_rate=8e-3, warmup=40, schedule="linear", batch_tokens=400, dropout=0
)
SMALL_RECIPE = Recipe(
    epochs=20, learning_rate=5e-3, warmup=150, schedule="linear", batch_tokens=1280, dropout=0.1
)
MEDIUM_RECIPE = Recipe(epochs=40, learning_rate=2e-3, warmup=800, schedule="linear", dropout=0.2)
# A quarter of W&I+LOCNESS, on which the small model converges in ten minutes of one core.
CPU_SENTENCES = 8600


@dataclass(frozen=True, kw_only=True)
class Setup(Settings):
    """With `dev_sample`, checkpoints are chosen on so many sentences of `dev`; trials, on all.

    `decoding` holds the settings that `score` gives to `Decode`.
    """

    train: Dataset
    dev: Dataset
    tests: tuple[Dataset, ...]
    vocabulary: Vocabulary
    model: Architecture
    recipe: Recipe
    dev_sample: int | None = None
    decoding: Mapping[str, Any] = field(default_factory=dict)

    def but(self, **changes: Any) -> Self:
        if "vocabulary" not in changes and changes.get("train", self.train) != self.train:
            warn(
                f"The setup now trains on {getattr(changes['train'], 'name', 'other data')}, but "
                f"keeps the vocabulary of {self.vocabulary.data.name}. Call setup.with_train(data) "
                "to learn it from the new data, or pass vocabulary= as well.",
                GecStudyWarning,
                stacklevel=2,
            )
        return super().but(**changes)

    def with_train(self, data: Dataset, **changes: Any) -> Self:
        """A copy that trains on `data`, and learns its vocabulary from it.

        Data in another language needs `dev=` and `tests=` as well.
        """
        return self.but(train=data, vocabulary=self.vocabulary.but(data=data), **changes)

    def corrector(self, seed: int, objective: Objective = PLAIN) -> Train:
        """A corrector trained from scratch on the real pairs."""
        sentences = self.dev_sample and max(self.dev_sample, self.recipe.scored_sentences)
        return Train(
            data=self.train,
            dev=self.dev.sample(sentences) if sentences else self.dev,
            vocabulary=self.vocabulary,
            model=self.model,
            recipe=self.recipe,
            objective=objective,
            seed=seed,
        )

    def score(self, model: Train) -> Score:
        """Its score on dev, by that set's metric."""
        return Score(Decode(model, self.dev, **self.decoding))

    def balanced(self, *edit_biases: float) -> Self:
        """A copy in which each model decodes with the one of these that is best for it on dev."""
        return self.but(decoding={**self.decoding, "edit_bias": BestOf(edit_biases)})

    def following_the_score(self, sentences: int = 500) -> Self:
        """A copy whose checkpoints and pruning go by the score on a sample of dev."""
        return self.but(recipe=self.recipe.but(scored_sentences=sentences, choose_by="score"))


def checked_size(preset: str, revision: int = REVISION) -> str:
    if preset not in SIZES:
        raise GecStudyError(f"There is no preset {preset!r}. {hint(preset, SIZES)}")
    if revision != REVISION:
        raise GecStudyError(
            f"The presets have no revision {revision!r}, only {REVISION}. Leave `revision` out."
        )
    return preset


def from_scratch(preset: str) -> Setup:
    """The plain corrector that both papers' methods are compared with, below `paper`."""
    if preset == "practice":
        train = Dataset("practice-train")
        return Setup(
            train=train,
            dev=Dataset("practice-dev"),
            tests=(Dataset("practice-test"),),
            vocabulary=Vocabulary(train, 600),
            model=TINY,
            recipe=TINY_RECIPE,
        )
    whole = Dataset("wi-locness-train")
    train, size, model, recipe = whole.sample(CPU_SENTENCES), 2000, SMALL, SMALL_RECIPE
    if preset == "gpu":
        train, size, model, recipe = Dataset("fce-train") + whole, 4000, MEDIUM, MEDIUM_RECIPE
    return Setup(
        train=train,
        dev=Dataset("bea-dev"),
        tests=(Dataset("conll-2014"),),
        vocabulary=Vocabulary(train, size),
        model=model,
        recipe=recipe,
        dev_sample=1000 if preset == "cpu" else None,
    )
