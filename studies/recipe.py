"""Which settings suit plain fine-tuning? The joint objective's baseline is tuned by this search.

It does not prune: an early score is taken at no edit bias, which holds against a low edit weight.
"""

from gec_study import Choice, Float, Score, Study, main, presets


def define(preset: str) -> Study:
    setup = presets.low_resource(preset).trained_longer(epochs=2 if preset == "practice" else 18)
    setup = setup.balanced(0, -0.5, 0.5, -1, 1).following_the_score(2000)
    own = setup.recipe

    def trial(
        learning_rate: float, dropout: float, edit_weight: float, source_dropout: float, seed: int
    ) -> Score:
        changes = {"dropout": dropout, "edit_weight": edit_weight, "source_dropout": source_dropout}
        tuned = setup.but(recipe=own.but(learning_rate=learning_rate, **changes))
        return tuned.score(tuned.corrector(seed))

    space = {
        "learning_rate": Float(own.learning_rate / 4, own.learning_rate * 2, log=True),
        "dropout": Choice([0, 0.1, 0.2]),
        "edit_weight": Choice([1, 2, 3, 4]),
        "source_dropout": Choice([0, 0.05]),
    }
    return Study(
        "recipe",
        trial,
        space=space,
        always_try=[{name: getattr(own, name) for name in space}],
        trials={"practice": 2, "cpu": 8, "gpu": 20}[preset],
        finalists=0,
        pseudo_sample=1000,
        gpus_per_trial=0.25 if preset == "gpu" else 1,
    )


if __name__ == "__main__":
    main(define)
