"""The strongest recipes that we know for training from nothing. All of these values are ours."""

from dataclasses import dataclass, fields
from typing import Self

from gec_study.corpora.dataset import Dataset
from gec_study.errors import GecStudyError
from gec_study.steps.back_translate import SeedCorpus
from gec_study.steps.noising.synthetic_errors import SyntheticErrors
from gec_study.steps.prepare import Vocabulary
from gec_study.steps.train import PLAIN, Train
from gec_study.study.presets import setup
from gec_study.study.presets.back_translation import BackTranslationSetup, with_back_translators
from gec_study.study.presets.setup import Setup
from gec_study.training.objectives import Objective
from gec_study.training.recipe import Recipe


@dataclass(frozen=True, kw_only=True)
class LowResourceSetup(Setup):
    """Pre-training on `noise`, and then `recipe` on the real pairs."""

    noise: tuple[SyntheticErrors, ...]
    pre_training: Recipe
    keep_unchanged: float = 0

    def corrector(self, seed: int, objective: Objective = PLAIN) -> Train:
        """The objective applies to the real pairs. All seeds share the pseudo data."""
        tuned = super().corrector(seed, objective).but(keep_unchanged=self.keep_unchanged)
        if not self.noise:
            return tuned
        first = Setup.corrector(self.but(recipe=self.pre_training), seed).but(data=self.noise)
        return tuned.but(init=first)

    def trained_longer(self, epochs: int) -> Self:
        """It trains on the real pairs for `epochs`, at the rate of pre-training."""
        rate = self.pre_training.learning_rate
        return self.but(recipe=self.recipe.but(epochs=epochs, learning_rate=rate))

    def with_back_translation(
        self, sentences: int, updates: int, reverse_epochs: int, epochs: int
    ) -> BackTranslationSetup:
        """`trained_longer`, with back-translated pairs in the place of its noise."""
        plain = Setup(**{each.name: getattr(self, each.name) for each in fields(Setup)})
        reverse = self.trained_longer(reverse_epochs).recipe.but(edit_weight=1)
        clean = self.noise[0].clean.but(sentences=sentences)
        made = with_back_translators(plain, clean, reverse, updates, shard_size=25_000)
        first = self.pre_training.but(updates=updates, warmup=updates // 20)
        real = self.trained_longer(epochs).recipe
        return made.but(pre_training=first, recipe=real, fine_tuning=real)


def low_resource(preset: str) -> LowResourceSetup:
    if preset == "paper":
        raise GecStudyError("This setup follows no paper, so it has no `paper` preset. Use `gpu`.")
    if preset == "practice":
        plain = setup.from_scratch(preset)
        noise = SyntheticErrors(SeedCorpus(Dataset("practice-seed"), 2000), fit_to=plain.train)
        plain = plain.but(recipe=plain.recipe.but(epochs=2, edit_weight=3))
        first = plain.recipe.but(epochs=None, updates=150, warmup=15)
        return LowResourceSetup(**vars(plain), noise=(noise,), pre_training=first)
    train, is_gpu = Dataset("fce-train-essays") + Dataset("wi-locness-train"), preset == "gpu"
    wikipedia = SeedCorpus(Dataset("wikipedia"), 4_000_000 if is_gpu else 150_000, max_tokens=40)
    updates = 60_000 if is_gpu else 10_000
    first = Recipe(
        updates=updates,
        learning_rate=2e-3 if is_gpu else 5e-3,
        warmup=updates // 20,
        schedule="linear",
        batch_tokens=4096 if is_gpu else 2048,
        dropout=0.1 if is_gpu else 0,
        label_smoothing=0.05,
        edit_weight=3,
        evaluate_every=1000,
    )
    return LowResourceSetup(
        train=train,
        dev=Dataset("bea-dev"),
        tests=(Dataset("conll-2014"),),
        vocabulary=Vocabulary(train, 8000 if is_gpu else 2000),
        model=setup.MEDIUM if is_gpu else setup.SMALL.but(layers=3, decoder_layers=1),
        recipe=first.but(
            updates=None,
            epochs=6,
            learning_rate=0.4 * first.learning_rate,
            warmup=100,
            dropout=0.1,
            evaluate_every=None,
        ),
        dev_sample=1000,
        noise=(
            SyntheticErrors(wikipedia, fit_to=train, copies=2),
            SyntheticErrors(SeedCorpus(train, 55_000), fit_to=train, copies=8),
        ),
        pre_training=first,
    )
