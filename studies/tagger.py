"""How does an edit tagger compare with a corrector that writes whole sentences?"""

from typing import Any

from gec_study import (
    BestOf,
    Choice,
    Decode,
    Float,
    Score,
    Study,
    Tagger,
    Train,
    Vocabulary,
    main,
    presets,
)

# The tagger, its trials and its first rate.
TAGGERS = {
    "practice": (Tagger(layers=2, width=64, feed_forward=128, tags=100), 3, 8e-3),
    "cpu": (Tagger("distilbert/distilroberta-base", tags=500), 2, 2e-4),
    "gpu": (Tagger("FacebookAI/roberta-large", tags=5000), 8, 2e-5),
    "paper": (Tagger("FacebookAI/roberta-large", tags=5000), 24, 2e-5),
}
BIASES = BestOf([0, -0.5, 0.5, -1])


def define(preset: str) -> Study:
    setup: Any = presets.cao(preset) if preset == "practice" else presets.pretrained(preset)
    # On the cpu preset's few pairs Flan-T5 overfits after one epoch, where a tagger needs more.
    tagger_setup = setup.but(recipe=setup.recipe.but(epochs=3)) if preset == "cpu" else setup
    tagger, trials, rate = TAGGERS[preset]
    # Both sides choose their balance on these.
    sample = setup.dev if preset == "practice" else setup.dev.sample(1000)

    def stage(other: Train, learning_rate: float, edit_weight: float) -> Train:
        """A tagger with the data and epochs of each stage of `other`, and the correct pairs too."""
        recipe = other.recipe.but(
            learning_rate=learning_rate, edit_weight=edit_weight, label_smoothing=0
        )
        init = other.init and stage(other.init, learning_rate, edit_weight)
        changes = {"model": tagger, "recipe": recipe, "keep_unchanged": True, "init": init}
        # It gives the tags' data. A pretrained encoder brings its own subwords.
        return other.but(**changes, vocabulary=Vocabulary(setup.train, 600))

    def trial(
        learning_rate: float, edit_weight: float, min_error_probability: float, seed: int
    ) -> Score:
        model = stage(tagger_setup.corrector(seed), learning_rate, edit_weight)
        plain = Decode(model, setup.dev, passes=3, min_error_probability=min_error_probability)
        return Score(plain.but(edit_bias=BIASES, chosen_on=sample))

    def baseline(seed: int) -> Score:
        plain = Decode(setup.corrector(seed), setup.dev, getattr(setup, "beam", 5))
        return Score(plain.but(edit_bias=BIASES, chosen_on=sample))

    return Study(
        "tagger",
        trial,
        baseline=baseline,
        space={
            "learning_rate": Float(rate / 3, rate * 2, log=True),
            "edit_weight": Choice([1, 2, 3]),
            "min_error_probability": Float(0.0, 0.8),
        },
        always_try=[{"learning_rate": rate, "edit_weight": 2, "min_error_probability": 0.0}],
        trials=trials,
        finalists=0 if preset in ("practice", "cpu") else 1,
        tests=setup.tests,
    )


if __name__ == "__main__":
    main(define)
