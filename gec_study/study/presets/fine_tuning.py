"""Correctors that start from T5. All of these values are ours."""

from dataclasses import dataclass

from gec_study.corpora.dataset import Dataset
from gec_study.models.pretrained.architecture import Pretrained
from gec_study.settings import Settings
from gec_study.steps.back_translate import BackTranslate, NoiseFor, SeedCorpus
from gec_study.steps.evaluate import Decode, Score
from gec_study.steps.train import PLAIN, Train
from gec_study.training.objectives import Objective
from gec_study.training.recipe import Recipe

PROMPT = "Fix grammar:"
SMALL = Pretrained(
    "google/flan-t5-small", revision="0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab", prompt=PROMPT
)
SHORT_RECIPE = Recipe(
    epochs=1,
    learning_rate=5e-4,
    warmup=10,
    schedule="linear",
    batch_tokens=512,
    dropout=0,
    label_smoothing=0,
    evaluations_per_epoch=8,
)


@dataclass(frozen=True, kw_only=True)
class FineTuningSetup(Settings):
    """The best checkpoint is chosen on `dev_sample` of the sentences of `dev`; trials, on all."""

    train: Dataset
    dev: Dataset
    dev_sample: int
    tests: tuple[Dataset, ...]
    model: Pretrained
    recipe: Recipe
    beam: int

    def corrector(self, seed: int, objective: Objective = PLAIN) -> Train:
        return Train(
            data=self.train,
            dev=self.dev.sample(self.dev_sample),
            model=self.model,
            recipe=self.recipe,
            objective=objective,
            seed=seed,
        )

    def score(self, model: Train) -> Score:
        return Score(Decode(model, self.dev, self.beam))


@dataclass(frozen=True, kw_only=True)
class StagedSetup(FineTuningSetup):
    """Pseudo data, then `broad`, then `train` with its unchanged pairs, which teach precision.

    All seeds share one pseudo corpus. The objective and `recipe` apply to the two real stages.
    """

    clean: SeedCorpus
    broad: Dataset
    pre_training: Recipe

    def corrector(self, seed: int, objective: Objective = PLAIN) -> Train:
        plain = super().corrector(seed).but(recipe=self.pre_training)
        reverse = plain.but(data=self.broad, reverse=True, seed=1)
        noise = NoiseFor(model=reverse, clean=self.clean, edits=3)
        first = plain.but(data=BackTranslate(model=reverse, clean=self.clean, noise=noise))
        second = first.fine_tune(self.broad, self.recipe, objective)
        gentler = self.recipe.but(epochs=1, learning_rate=self.recipe.learning_rate / 2)
        return second.fine_tune(self.train, gentler, objective).but(keep_unchanged=True)


def pretrained(preset: str) -> FineTuningSetup:
    if preset == "practice":
        return FineTuningSetup(
            train=Dataset("practice-train").sample(200),
            dev=Dataset("practice-dev").sample(50),
            dev_sample=20,
            tests=(Dataset("practice-test").sample(50),),
            model=SMALL,
            recipe=SHORT_RECIPE.but(warmup=2, batch_tokens=128, evaluations_per_epoch=2),
            beam=1,
        )
    train, dev, conll = Dataset("wi-locness-train"), Dataset("bea-dev"), Dataset("conll-2014")
    if preset == "cpu":
        return FineTuningSetup(
            train=train.sample(8000),
            dev=dev,
            dev_sample=300,
            tests=(conll,),
            model=SMALL,
            recipe=SHORT_RECIPE,
            beam=1,
        )
    if preset == "gpu":
        recipe = SHORT_RECIPE.but(
            epochs=2, learning_rate=3e-4, warmup=50, batch_tokens=2048, dropout=0.1
        )
        return StagedSetup(
            train=train,
            dev=dev,
            dev_sample=1000,
            tests=(conll,),
            model=Pretrained("google/flan-t5-base", prompt=PROMPT),
            recipe=recipe,
            beam=5,
            clean=SeedCorpus(Dataset("wikipedia"), 500_000, max_tokens=50),
            broad=Dataset("fce-train") + train,
            pre_training=recipe.but(learning_rate=5e-4, evaluations_per_epoch=4),
        )
    return FineTuningSetup(
        train=train,
        dev=dev,
        dev_sample=2000,
        tests=(conll, Dataset("bea-test")),
        model=Pretrained("google/flan-t5-large", prompt=PROMPT),
        recipe=SHORT_RECIPE.but(
            epochs=3, learning_rate=2e-4, warmup=50, batch_tokens=2048, dropout=0.1
        ),
        beam=5,
    )
