"""Does the joint AR+NAR objective help a corrector that starts from T5?"""

from gec_study import Choice, Float, JointARNAR, Score, Study, main, presets

# trials, learning rates, finalists
BUDGETS = {
    "practice": (1, [5e-4], 0),
    "cpu": (3, [5e-4], 0),
    "paper": (12, [5e-5, 1e-4, 2e-4, 4e-4], 2),
}


def define(preset: str) -> Study:
    setup = presets.pretrained(preset)
    trials, rates, finalists = BUDGETS[preset]

    def trial(mask_ratio: float, kl_weight: float, learning_rate: float, seed: int) -> Score:
        tuned = setup.but(recipe=setup.recipe.but(learning_rate=learning_rate))
        return tuned.score(tuned.corrector(seed, JointARNAR(mask_ratio, kl_weight)))

    # It takes the rate too, so a gain from the rate is not credited to the method.
    def baseline(learning_rate: float, seed: int) -> Score:
        tuned = setup.but(recipe=setup.recipe.but(learning_rate=learning_rate))
        return tuned.score(tuned.corrector(seed))

    return Study(
        "pretrained",
        trial,
        baseline=baseline,
        space={
            "mask_ratio": Float(0.10, 0.35),
            "kl_weight": Float(0.0, 1.2),
            "learning_rate": Choice(rates),
        },
        always_try=[{"mask_ratio": 0.20, "kl_weight": 0.5, "learning_rate": r} for r in rates],
        trials=trials,
        finalists=finalists,
        fresh_seeds=2,
        tests=setup.tests,
    )


if __name__ == "__main__":
    main(define)
