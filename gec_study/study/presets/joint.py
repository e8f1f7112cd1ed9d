"""Cao et al. (2023). docs/methods.md says which values are the paper's and which are ours."""

from gec_study.corpora.dataset import Dataset
from gec_study.steps.prepare import Vocabulary
from gec_study.study.presets import setup
from gec_study.study.presets.setup import Setup
from gec_study.training.recipe import Recipe

# The paper gives no length. With this one, each warm-up is under a fifth of the updates.
ENGLISH = Recipe(
    epochs=40, learning_rate=7e-4, warmup=4000, accumulate=4, dropout=0.1, weight_decay=1e-4
)
CHINESE = ENGLISH.but(learning_rate=5e-4, warmup=10_000, dropout=0.3, weight_decay=0.01)


def cao(preset: str) -> Setup:
    if preset != "paper":
        return setup.from_scratch(preset)
    nucle, dev = Dataset("nucle").hold_out(5000)
    train = Dataset("fce-train") + Dataset("lang8") + nucle + Dataset("wi-locness-train")
    return Setup(
        train=train,
        dev=dev,
        tests=(Dataset("conll-2014"),),
        vocabulary=Vocabulary(train, 32_000),
        model=setup.BIG,
        recipe=ENGLISH,
    )


def cao_chinese(preset: str) -> Setup:
    """The small presets stand a part of MuCGEC in for NLPCC's training set, to show the path."""
    words = Dataset("nlpcc2018-test-words").in_characters()
    tests: tuple[Dataset, ...] = (words, Dataset("nlpcc2018-test", metric="cherrant"))
    if preset in ("gpu", "paper"):
        train, dev = Dataset("nlpcc2018-train").hold_out(5000)
        size, model, recipe = 32_000, setup.BASE, CHINESE
        if preset == "gpu":
            size, model, recipe = 8000, setup.MEDIUM, setup.MEDIUM_RECIPE.but(epochs=5)
    elif preset == "cpu":
        train, dev = Dataset("mucgec-dev", role="train").hold_out(100)
        size, model, recipe = 2500, setup.SMALL, setup.TINY_RECIPE.but(learning_rate=5e-3)
    else:
        train, dev = Dataset("mucgec-dev", role="train").sample(220).hold_out(20)
        size, model, recipe = 1500, setup.TINY, setup.TINY_RECIPE.but(epochs=2, warmup=8)
        tests = (words.sample(50),)
    vocabulary = Vocabulary(train, size)
    return Setup(
        train=train, dev=dev, tests=tests, vocabulary=vocabulary, model=model, recipe=recipe
    )
