"""What is the best corrector that two core-hours train from nothing? What does each part add?

The `gpu` preset starts from Flan-T5-large instead, for one night on one card. It has never run.
"""

import math
from collections.abc import Callable
from typing import Any

from gec_study import Comparison, Pretrained, Score, SyntheticErrors, Tagger, main, presets

# Each tagger, with its updates on synthetic errors and its peak rate.
SHORT = Tagger(layers=3, width=128, feed_forward=256, tags=600), 4000, 3e-3
LONG = Tagger(layers=4, width=192, feed_forward=384), 15_000, 2e-3
TINY = Tagger(layers=2, width=64, feed_forward=128, tags=100), 150, 8e-3


def with_tagger(setup: Any, model: Tagger, updates: int, rate: float) -> Any:
    own = {"label_smoothing": 0, "edit_weight": 2}
    first = setup.pre_training.but(updates=updates, warmup=updates // 20, learning_rate=rate, **own)
    last = {"epochs": 3, "evaluations_per_epoch": 2, "averaged_checkpoints": 3}
    # So that no sentence is seen with the same errors twice.
    times = math.ceil(updates / 9000)
    return setup.but(
        model=model,
        vocabulary=setup.vocabulary.but(size=3 * setup.vocabulary.size),
        noise=tuple(each.but(copies=times * each.copies) for each in setup.noise),
        pre_training=first,
        recipe=setup.recipe.but(learning_rate=rate / 2, **own, **last),
        keep_unchanged=1,
        decoding={"passes": 3},
    ).balanced(0, -0.25, -0.5, -0.75, -1, 0.5)


def condition(setup: Any) -> Callable[[int], Score]:
    return lambda seed: setup.score(setup.corrector(seed))


def ablations(whole: Any, transformer: Any) -> dict[str, Any]:
    recipe, first = whole.recipe, whole.pre_training
    unfitted = tuple(SyntheticErrors(each.clean, copies=each.copies) for each in whole.noise)
    # It then learns from the real pairs alone, for as many updates.
    real_alone = first.but(dropout=0.1, updates=first.updates * 3 // 2, averaged_checkpoints=3)
    return {
        "whole recipe": whole,
        "no synthetic errors": whole.but(noise=(), recipe=real_alone),
        "built-in errors": whole.but(noise=unfitted),
        "errors in the seed text alone": whole.but(noise=whole.noise[:1]),
        "no edit weight": whole.but(
            recipe=recipe.but(edit_weight=1), pre_training=first.but(edit_weight=1)
        ),
        "no correct pairs": whole.but(keep_unchanged=0),
        "one checkpoint": whole.but(recipe=recipe.but(averaged_checkpoints=1)),
        "with source dropout": whole.but(recipe=recipe.but(source_dropout=0.05)),
        "one pass": whole.but(decoding=whole.decoding | {"passes": 1}),
        "no edit bias": whole.but(decoding={"passes": 3}),
        "a Transformer": transformer.balanced(0, -0.5, 0.5, -1, 1),
    }


def from_flan_t5(setup: Any) -> Comparison:
    recipe = setup.recipe.but(
        epochs=2, learning_rate=1e-4, label_smoothing=0, edit_weight=1, evaluations_per_epoch=4
    )
    whole = setup.but(
        model=Pretrained("google/flan-t5-large", prompt="Fix grammar:"),
        pre_training=recipe.but(
            epochs=None, updates=10_000, learning_rate=2e-4, evaluate_every=1000
        ),
        recipe=recipe.but(averaged_checkpoints=3),
        noise=(setup.noise[0].but(clean=setup.noise[0].clean.but(sentences=1_000_000), copies=1),),
        keep_unchanged=1,
    ).balanced(0, -0.5, 0.5, -1, 1)
    conditions = {
        "real pairs alone": condition(whole.but(noise=())),
        "whole recipe": condition(whole),
    }
    return Comparison("low-resource", conditions, tests=setup.tests)


def define(preset: str) -> list[Comparison]:
    setup = presets.low_resource(preset)
    if preset == "gpu":
        return [from_flan_t5(setup)]
    short, long = (SHORT, LONG) if preset == "cpu" else (TINY, (TINY[0], 300, TINY[2]))
    small, large = with_tagger(setup, *short), with_tagger(setup, *long)
    parts = {name: condition(each) for name, each in ablations(small, setup).items()}
    sizes = {"short": condition(small), "long": condition(large)}
    return [
        Comparison("low-resource-ablation", parts, pseudo_sample=200),
        Comparison("low-resource", sizes, tests=setup.tests, pseudo_sample=200),
    ]


if __name__ == "__main__":
    main(define)
