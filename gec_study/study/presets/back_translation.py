"""Koyama et al. (2021). docs/methods.md says which values are the paper's and which are ours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gec_study.corpora.dataset import Dataset
from gec_study.errors import GecStudyError
from gec_study.models.architectures import CNN, LSTM, Architecture
from gec_study.settings import Settings, hint
from gec_study.steps.back_translate import BackTranslate, NoiseFor, SeedCorpus
from gec_study.steps.prepare import Vocabulary
from gec_study.steps.train import PLAIN, Train
from gec_study.study.presets import setup
from gec_study.study.presets.setup import Setup
from gec_study.training.objectives import Objective
from gec_study.training.recipe import Recipe

# The second Transformer of "Transformer & Transformer" has a seed that no other replicate uses.
SECOND_MEMBER = 1000


@dataclass(frozen=True)
class BackTranslator(Settings):
    """With no `noise`, β is found from the edits a sentence that the setup asks for."""

    model: Architecture
    recipe: Recipe
    noise: float | None = None


@dataclass(frozen=True, kw_only=True)
class BackTranslationSetup(Setup):
    """`recipe` is that of the corrector with no pseudo data."""

    clean: SeedCorpus
    back_translators: Mapping[str, BackTranslator]
    pre_training: Recipe
    fine_tuning: Recipe
    edits_per_sentence: float = 3.0
    shard_size: int = 100_000

    def pseudo(self, name: str, seed: int, noise: float | None = None) -> BackTranslate:
        """The seed corpus, corrupted by the named architecture."""
        if name not in self.back_translators:
            known = hint(name, self.back_translators)
            raise GecStudyError(f"There is no back-translation architecture {name!r}. {known}")
        maker = self.back_translators[name]
        model = self.corrector(seed).but(model=maker.model, recipe=maker.recipe, reverse=True)
        found = NoiseFor(model=model, clean=self.clean, edits=self.edits_per_sentence, seed=seed)
        beta = next(each for each in (noise, maker.noise, found) if each is not None)
        return BackTranslate(
            model=model, clean=self.clean, noise=beta, seed=seed, shard_size=self.shard_size
        )

    def pre_trained(
        self,
        names: Sequence[str],
        seed: int,
        noise: float | None = None,
        objective: Objective = PLAIN,
    ) -> Train:
        """A corrector trained on the joined corpora of the named architectures."""
        corpora = tuple(
            self.pseudo(name, seed + SECOND_MEMBER * names[:index].count(name), noise)
            for index, name in enumerate(names)
        )
        return self.corrector(seed, objective).but(data=corpora, recipe=self.pre_training)

    def fine_tuned(self, model: Train, objective: Objective = PLAIN) -> Train:
        return model.fine_tune(self.train, self.fine_tuning, objective)


def koyama(preset: str) -> BackTranslationSetup:
    setup.check_size(preset)
    return {"practice": _practice, "cpu": _cpu, "paper": _paper}[preset]()


def _adafactor(recipe: Recipe, epochs: int, rate: float) -> Recipe:
    return recipe.but(
        optimizer="adafactor", schedule="constant", warmup=0, epochs=epochs, learning_rate=rate
    )


def _practice() -> BackTranslationSetup:
    tiny, recipe = setup.practice_setup(), setup.TINY_RECIPE
    return BackTranslationSetup(
        **vars(tiny.but(recipe=recipe.but(epochs=4, patience=1))),
        clean=SeedCorpus(Dataset("practice-seed"), 1000),
        back_translators={
            "Transformer": BackTranslator(setup.TINY, recipe),
            "CNN": BackTranslator(CNN(layers=2, width=64, output_width=None), recipe),
            "LSTM": BackTranslator(LSTM(width=64, tied=True), recipe.but(learning_rate=2e-2)),
        },
        pre_training=recipe,
        fine_tuning=_adafactor(recipe, epochs=1, rate=3e-3),
        edits_per_sentence=1.5,
        shard_size=500,
    )


def _cpu() -> BackTranslationSetup:
    small, recipe = setup.cpu_setup(), setup.SMALL_RECIPE
    reverse = recipe.but(schedule="linear")
    return BackTranslationSetup(
        train=small.train,
        dev=small.dev,
        tests=(Dataset("conll-2014"), Dataset("jfleg-test")),
        vocabulary=small.vocabulary.but(sides="target"),
        model=small.model,
        recipe=recipe.but(epochs=4, patience=1),
        clean=SeedCorpus(Dataset("wikipedia"), 8000, max_tokens=20),
        back_translators={
            "Transformer": BackTranslator(setup.SMALL, reverse),
            "CNN": BackTranslator(CNN(layers=3, width=128, output_width=None), reverse),
            "LSTM": BackTranslator(
                LSTM(width=128, tied=True),
                reverse.but(epochs=3, learning_rate=1e-2, batch_tokens=1024, warmup=100),
            ),
        },
        pre_training=recipe,
        fine_tuning=_adafactor(recipe, epochs=1, rate=1e-3),
        shard_size=4000,
    )


def _paper() -> BackTranslationSetup:
    train = Dataset("bea-train")
    recipe = Recipe(epochs=40, learning_rate=5e-4, warmup=4000, accumulate=4, dropout=0.3)
    return BackTranslationSetup(
        train=train,
        dev=Dataset("bea-dev"),
        tests=(Dataset("conll-2014"), Dataset("jfleg-test"), Dataset("bea-test")),
        vocabulary=Vocabulary(train, 8000, sides="target"),
        model=setup.BASE,
        recipe=recipe.but(epochs=100, patience=5),
        clean=SeedCorpus(Dataset("wikipedia"), 9_000_000),
        back_translators={
            "Transformer": BackTranslator(setup.BASE, recipe, noise=8),
            "CNN": BackTranslator(CNN(), recipe, noise=10),
            "LSTM": BackTranslator(LSTM(), recipe, noise=12),
        },
        pre_training=recipe.but(epochs=10),
        fine_tuning=_adafactor(recipe, epochs=30, rate=3e-5),
    )
