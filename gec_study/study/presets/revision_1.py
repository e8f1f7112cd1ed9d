"""Revision 1 of the presets, as what it has in place of revision 2's values.

Its small trainings are too short to compare methods. It stays for the study files that use it.
"""

from gec_study.corpora.dataset import Dataset
from gec_study.models.architectures import CNN, LSTM
from gec_study.steps.back_translate import SeedCorpus
from gec_study.steps.prepare import Vocabulary
from gec_study.study.presets import back_translation, fine_tuning, joint, setup
from gec_study.study.presets.back_translation import (
    BackTranslationSetup,
    BackTranslator,
    with_adafactor,
)
from gec_study.study.presets.fine_tuning import FineTuningSetup
from gec_study.study.presets.setup import TINY, Setup
from gec_study.training.recipe import Recipe

SMALL = TINY.but(width=128, feed_forward=256)
TINY_RECIPE = Recipe(epochs=2, learning_rate=8e-3, warmup=40, batch_tokens=400, dropout=0)
SMALL_RECIPE = Recipe(epochs=2, learning_rate=5e-3, warmup=200, batch_tokens=640, dropout=0)
PAPER_BUDGET = {"epochs": 30, "accumulate": 8}


def cao(preset: str) -> Setup:
    later = joint.cao(preset)
    if preset == "paper":
        return later.but(recipe=later.recipe.but(**PAPER_BUDGET))
    if preset == "practice":
        return later.but(recipe=TINY_RECIPE)
    return later.with_train(Dataset("wi-locness-train")).but(
        model=SMALL, recipe=SMALL_RECIPE, dev_sample=None
    )


def cao_chinese(preset: str) -> Setup:
    tests = (Dataset("nlpcc2018-test"),)
    if preset == "paper":
        train, dev = Dataset("nlpcc2018-train").hold_out(5000)
        size, model, recipe = 32_000, setup.BASE, joint.CHINESE.but(**PAPER_BUDGET)
    elif preset == "cpu":
        train, dev = Dataset("mucgec-dev", role="train").hold_out(100)
        size, model, recipe = 2500, SMALL, SMALL_RECIPE.but(epochs=3, warmup=100)
    else:
        train, dev = Dataset("mucgec-dev", role="train").sample(220).hold_out(20)
        size, model, recipe = 1500, TINY, TINY_RECIPE
        tests = (tests[0].sample(50),)
    vocabulary = Vocabulary(train, size)
    return Setup(
        train=train, dev=dev, tests=tests, vocabulary=vocabulary, model=model, recipe=recipe
    )


def koyama(preset: str) -> BackTranslationSetup:
    later = back_translation.koyama(preset)
    if preset == "paper":
        return later.but(
            recipe=later.recipe.but(epochs=100, patience=5),
            fine_tuning=later.fine_tuning.but(epochs=30),
        )
    if preset == "practice":
        recipe, lstm = TINY_RECIPE, LSTM(width=64, tied=True)
        return later.but(
            recipe=recipe.but(epochs=4, patience=1),
            clean=SeedCorpus(Dataset("practice-seed"), 1000),
            back_translators={
                "Transformer": BackTranslator(TINY, recipe),
                "CNN": BackTranslator(CNN(layers=2, width=64, output_width=None), recipe),
                "LSTM": BackTranslator(lstm, recipe.but(learning_rate=2e-2)),
            },
            pre_training=recipe,
            fine_tuning=with_adafactor(recipe, epochs=1, rate=3e-3),
            edits_per_sentence=1.5,
            shard_size=500,
        )
    recipe, reverse = SMALL_RECIPE, SMALL_RECIPE.but(schedule="linear")
    train = Dataset("wi-locness-train")
    return later.but(
        train=train,
        dev_sample=None,
        vocabulary=Vocabulary(train, 2000, sides="target"),
        model=SMALL,
        recipe=recipe.but(epochs=4, patience=1),
        clean=SeedCorpus(Dataset("wikipedia"), 8000, max_tokens=20),
        back_translators={
            "Transformer": BackTranslator(SMALL, reverse),
            "CNN": BackTranslator(CNN(layers=3, width=128, output_width=None), reverse),
            "LSTM": BackTranslator(
                LSTM(width=128, tied=True),
                reverse.but(epochs=3, learning_rate=1e-2, batch_tokens=1024, warmup=100),
            ),
        },
        pre_training=recipe,
        fine_tuning=with_adafactor(recipe, epochs=1, rate=1e-3),
        edits_per_sentence=3.0,
        shard_size=4000,
    )


def pretrained(preset: str) -> FineTuningSetup:
    later = fine_tuning.pretrained(preset)
    recipe = later.recipe.but(evaluations_per_epoch=1)
    return later.but(recipe=recipe, dev_sample=100 if preset == "cpu" else later.dev_sample)
