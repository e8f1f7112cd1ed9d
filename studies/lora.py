"""At which rank and learning rate is LoRA best, and how much does it add to prompting?"""

from gec_study import Choice, LoRA, Score, Study, main, presets

# ranks, learning rates, finalists
BUDGETS = {
    "practice": ([1, 8], [4e-4], 0),
    "cpu": ([1, 8], [4e-4, 1.6e-3], 0),
    "gpu": ([4, 32], [5e-5, 1.5e-4, 4.5e-4], 1),
}


def define(preset: str) -> Study:
    setup = presets.language_model(preset)
    ranks, rates, finalists = BUDGETS[preset]

    def trial(rank: int, learning_rate: float, seed: int) -> Score:
        return setup.score(setup.adapted(seed, LoRA(rank), learning_rate))

    # The same model and prompt without training, shown examples from the same data.
    def baseline(seed: int) -> Score:
        return setup.score(setup.prompted(seed, examples=8))

    return Study(
        "lora",
        trial,
        baseline=baseline,
        space={"rank": Choice(ranks), "learning_rate": Choice(rates)},
        sampler="grid",
        finalists=finalists,
        fresh_seeds=2,
        tests=setup.tests,
    )


if __name__ == "__main__":
    main(define)
