"""Cao et al. (2023). docs/methods.md says which values are the paper's and which are ours."""

from gec_study.corpora.dataset import Dataset
from gec_study.steps.prepare import Vocabulary
from gec_study.study.presets import setup
from gec_study.study.presets.setup import Setup
from gec_study.training.recipe import Recipe

ENGLISH = Recipe(
    epochs=30, learning_rate=7e-4, warmup=4000, accumulate=8, dropout=0.1, weight_decay=1e-4
)
CHINESE = ENGLISH.but(learning_rate=5e-4, warmup=10_000, dropout=0.3, weight_decay=0.01)


def cao(preset: str) -> Setup:
    setup.check_size(preset)
    if preset != "paper":
        return setup.practice_setup() if preset == "practice" else setup.cpu_setup()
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
    setup.check_size(preset)
    tests = (Dataset("nlpcc2018-test"),)
    if preset == "paper":
        train, dev = Dataset("nlpcc2018-train").hold_out(5000)
        size, model, recipe = 32_000, setup.BASE, CHINESE
    elif preset == "cpu":
        train, dev = Dataset("mucgec-dev", role="train").hold_out(100)
        size, model, recipe = 2500, setup.SMALL, setup.SMALL_RECIPE.but(epochs=3, warmup=100)
    else:
        train, dev = Dataset("mucgec-dev", role="train").sample(220).hold_out(20)
        size, model, recipe = 1500, setup.TINY, setup.TINY_RECIPE
        tests = (tests[0].sample(50),)
    vocabulary = Vocabulary(train, size)
    return Setup(
        train=train, dev=dev, tests=tests, vocabulary=vocabulary, model=model, recipe=recipe
    )
