"""Which wording, and how many examples, make a language model correct best without training?"""

from gec_study import Choice, Score, Study, main, presets

WORDINGS = {
    "short": "Fix the grammar of this sentence:",
    "minimal": (
        "Correct the grammar, spelling and punctuation of this sentence. Change as little as you "
        "can, and reply with the corrected sentence only.\n\n{sentence}"
    ),
    "teacher": (
        "A learner of English wrote this sentence. Mend its errors and keep its style, as a "
        "teacher would. If it has none, repeat it. Do not explain.\n\n{sentence}"
    ),
}
# wordings, numbers of examples, finalists
BUDGETS = {
    "practice": (["short", "minimal"], [0, 2], 0),
    "cpu": (["short", "minimal"], [0, 8], 0),
    "gpu": (list(WORDINGS), [0, 2, 8, 32], 2),
}


def define(preset: str) -> Study:
    setup = presets.language_model(preset)
    wordings, counts, finalists = BUDGETS[preset]

    # The seed draws the examples.
    def trial(wording: str, examples: int, seed: int) -> Score:
        return setup.score(setup.prompted(seed, examples, WORDINGS[wording]))

    def baseline() -> Score:
        return trial("short", examples=0, seed=1)

    return Study(
        "prompts",
        trial,
        baseline=baseline,
        space={"wording": Choice(wordings), "examples": Choice(counts)},
        sampler="grid",
        finalists=finalists,
        tests=setup.tests,
    )


if __name__ == "__main__":
    main(define)
