"""What every preset holds."""

from dataclasses import dataclass

from gec_study.corpora.dataset import Dataset
from gec_study.errors import GecStudyError
from gec_study.models.architectures import Architecture, Transformer
from gec_study.settings import Settings, hint
from gec_study.steps.evaluate import Decode, Score
from gec_study.steps.prepare import Vocabulary
from gec_study.steps.train import PLAIN, Train
from gec_study.training.objectives import Objective
from gec_study.training.recipe import Recipe

SIZES = ("practice", "cpu", "paper")

TINY = Transformer(layers=2, width=64, feed_forward=128, heads=4, norm="pre", start="copying")
SMALL = TINY.but(width=128, feed_forward=256)
BASE = Transformer()
BIG = Transformer(width=1024, feed_forward=4096, heads=16)

TINY_RECIPE = Recipe(epochs=2, learning_rate=8e-3, warmup=40, batch_tokens=400, dropout=0)
SMALL_RECIPE = Recipe(epochs=2, learning_rate=5e-3, warmup=200, batch_tokens=640, dropout=0)


@dataclass(frozen=True, kw_only=True)
class Setup(Settings):
    train: Dataset
    dev: Dataset
    tests: tuple[Dataset, ...]
    vocabulary: Vocabulary
    model: Architecture
    recipe: Recipe

    def corrector(self, seed: int, objective: Objective = PLAIN) -> Train:
        """A corrector trained from scratch on the real pairs."""
        return Train(
            data=self.train,
            dev=self.dev,
            vocabulary=self.vocabulary,
            model=self.model,
            recipe=self.recipe,
            objective=objective,
            seed=seed,
        )

    def score(self, model: Train) -> Score:
        """Its score on dev, with a beam of 5, by that set's metric."""
        return Score(Decode(model, self.dev))


def check_size(preset: str) -> None:
    if preset not in SIZES:
        raise GecStudyError(f"There is no preset {preset!r}. {hint(preset, SIZES)}")


def practice_setup() -> Setup:
    train = Dataset("practice-train")
    return Setup(
        train=train,
        dev=Dataset("practice-dev"),
        tests=(Dataset("practice-test"),),
        vocabulary=Vocabulary(train, 600),
        model=TINY,
        recipe=TINY_RECIPE,
    )


def cpu_setup() -> Setup:
    train = Dataset("wi-locness-train")
    return Setup(
        train=train,
        dev=Dataset("bea-dev"),
        tests=(Dataset("conll-2014"),),
        vocabulary=Vocabulary(train, 2000),
        model=SMALL,
        recipe=SMALL_RECIPE,
    )
