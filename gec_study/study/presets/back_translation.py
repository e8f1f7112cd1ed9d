"""Koyama et al. (2021). docs/methods.md says which values are the paper's and which are ours."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, cast

from gec_study.corpora.dataset import Dataset
from gec_study.errors import GecStudyError
from gec_study.models.architecture import Architecture
from gec_study.models.architectures import CNN, LSTM, Transformer
from gec_study.settings import Settings, hint
from gec_study.steps.back_translate import BackTranslate, NoiseFor, SeedCorpus
from gec_study.steps.prepare import GeneratedPairs, Vocabulary
from gec_study.steps.train import PLAIN, Train
from gec_study.study.presets import setup
from gec_study.study.presets.setup import Setup
from gec_study.training.objectives import Objective
from gec_study.training.recipe import Recipe

# The second Transformer of "Transformer & Transformer" has a seed that no other replicate uses.
SECOND_MEMBER = 1000
PIECES_IN_A_WIKIPEDIA_SENTENCE = 33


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

    def pre_trained_on(self, pairs: GeneratedPairs, seed: int) -> Train:
        """A corrector trained on any other pseudo data, for as long as on back-translations."""
        return self.corrector(seed).but(data=pairs, recipe=self.pre_training)

    def fine_tuned(self, model: Train, objective: Objective = PLAIN) -> Train:
        return model.fine_tune(self.train, self.fine_tuning, objective)

    def longer(self, factor: float) -> Self:
        """A copy whose trainings on the real pairs have `factor` times the epochs."""

        def stretched(recipe: Recipe) -> Recipe:
            return recipe.but(epochs=recipe.epochs and max(1, round(factor * recipe.epochs)))

        makers = self.back_translators.items()
        return self.but(
            recipe=stretched(self.recipe),
            fine_tuning=stretched(self.fine_tuning),
            back_translators={name: one.but(recipe=stretched(one.recipe)) for name, one in makers},
        )

    def control(self, seed: int) -> Train:
        """Both stages of a corrector with pseudo data, with the real pairs in their place."""
        first = self.pre_training.but(epochs=None, updates=self.pre_training_updates)
        return self.fine_tuned(self.corrector(seed).but(recipe=first))

    @property
    def pre_training_updates(self) -> int:
        """Where the recipe counts epochs, those of one pseudo corpus of Wikipedia's lengths."""
        recipe = self.pre_training
        tokens = self.clean.sentences * PIECES_IN_A_WIKIPEDIA_SENTENCE
        return recipe.planned(math.ceil(tokens / (recipe.batch_tokens * recipe.accumulate)))


def koyama(preset: str) -> BackTranslationSetup:
    return {"practice": _practice, "cpu": _cpu, "gpu": _gpu, "paper": _paper}[preset]()


def with_adafactor(recipe: Recipe, epochs: int, rate: float) -> Recipe:
    return recipe.but(
        optimizer="adafactor", schedule="constant", warmup=0, epochs=epochs, learning_rate=rate
    )


def with_back_translators(
    plain: Setup, clean: SeedCorpus, reverse: Recipe, updates: int, **others: Any
) -> BackTranslationSetup:
    """Fine-tuning has the baseline's recipe, and every condition pre-trains for `updates`."""
    model, recipe = cast(Transformer, plain.model), plain.recipe
    depth = (model.layers + (model.decoder_layers or model.layers)) // 2
    cnn = CNN(layers=depth + 1, width=model.width, output_width=None)
    lstm = LSTM(width=model.width, tied=True, attention="location")
    return BackTranslationSetup(
        **vars(plain),
        clean=clean,
        back_translators={
            "Transformer": BackTranslator(model, reverse),
            "CNN": BackTranslator(cnn, reverse),
            "LSTM": BackTranslator(lstm, reverse),
        },
        pre_training=recipe.but(epochs=None, updates=updates, warmup=updates // 10),
        fine_tuning=recipe,
        **others,
    )


def _practice() -> BackTranslationSetup:
    plain = setup.from_scratch("practice")
    plain = plain.but(recipe=plain.recipe.but(epochs=3))
    clean, reverse = SeedCorpus(Dataset("practice-seed"), 2000), plain.recipe.but(epochs=2)
    return with_back_translators(
        plain, clean, reverse, updates=150, edits_per_sentence=1.5, shard_size=1000
    )


def _on_wikipedia(preset: str) -> Setup:
    plain = setup.from_scratch(preset)
    return plain.but(tests=(*plain.tests, Dataset("jfleg-test")))


def _cpu() -> BackTranslationSetup:
    plain, clean = _on_wikipedia("cpu"), SeedCorpus(Dataset("wikipedia"), 24_000, max_tokens=30)
    return with_back_translators(
        plain, clean, plain.recipe.but(epochs=12), updates=1200, shard_size=12_000
    )


def _gpu() -> BackTranslationSetup:
    plain, clean = _on_wikipedia("gpu"), SeedCorpus(Dataset("wikipedia"), 1_000_000, max_tokens=50)
    return with_back_translators(plain, clean, plain.recipe.but(epochs=20), updates=40_000)


def _paper() -> BackTranslationSetup:
    train = Dataset("bea-train")
    recipe = Recipe(epochs=40, learning_rate=5e-4, warmup=4000, accumulate=4, dropout=0.3)
    return BackTranslationSetup(
        train=train,
        dev=Dataset("bea-dev"),
        tests=(Dataset("conll-2014"), Dataset("jfleg-test"), Dataset("bea-test")),
        vocabulary=Vocabulary(train, 8000, sides="target"),
        model=setup.BASE,
        recipe=recipe,
        clean=SeedCorpus(Dataset("wikipedia"), 9_000_000),
        back_translators={
            "Transformer": BackTranslator(setup.BASE, recipe, noise=8),
            "CNN": BackTranslator(CNN(), recipe, noise=10),
            "LSTM": BackTranslator(LSTM(), recipe, noise=12),
        },
        pre_training=recipe.but(epochs=10),
        fine_tuning=with_adafactor(recipe, epochs=40, rate=3e-5),
    )
