"""Correctors that start from T5. All of these values are ours."""

from dataclasses import dataclass

from gec_study.corpora.dataset import Dataset
from gec_study.models.pretrained.architecture import Pretrained
from gec_study.settings import Settings
from gec_study.steps.evaluate import Decode, Score
from gec_study.steps.train import PLAIN, Train
from gec_study.study.presets.setup import check_size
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
)


@dataclass(frozen=True, kw_only=True)
class FineTuningSetup(Settings):
    """The best epoch is chosen on `dev_sample` of the sentences of `dev`; trials, on all."""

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


def pretrained(preset: str) -> FineTuningSetup:
    check_size(preset)
    if preset == "practice":
        return FineTuningSetup(
            train=Dataset("practice-train").sample(200),
            dev=Dataset("practice-dev").sample(50),
            dev_sample=20,
            tests=(Dataset("practice-test").sample(50),),
            model=SMALL,
            recipe=SHORT_RECIPE.but(warmup=2, batch_tokens=128),
            beam=1,
        )
    train, dev, conll = Dataset("wi-locness-train"), Dataset("bea-dev"), Dataset("conll-2014")
    if preset == "cpu":
        return FineTuningSetup(
            train=train.sample(8000),
            dev=dev,
            dev_sample=100,
            tests=(conll,),
            model=SMALL,
            recipe=SHORT_RECIPE,
            beam=1,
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
