"""The search as a study file."""

from gec_study import Choice, Decode, Score, Study, Train, main, presets

LEARNING_RATES = (2e-5, 5e-5, 1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3)


def fine_tuned(learning_rate: float = 1e-3, seed: int = 1) -> Train:
    """One epoch on a quarter of W&I+LOCNESS, with a quarter of BEA-dev."""
    setup = presets.cao("cpu")
    recipe = setup.recipe.but(epochs=1, warmup=20, schedule="linear", learning_rate=learning_rate)
    model = setup.corrector(1).fine_tune(setup.train.sample(8600), recipe)
    return model.but(dev=setup.dev.sample(1100), seed=seed)


def trial(learning_rate: float, seed: int) -> Score:
    model = fine_tuned(learning_rate, seed)
    return Score(Decode(model, model.dev))


def define(preset: str) -> Study:
    space = {"learning_rate": Choice(LEARNING_RATES)}
    return Study("bench", trial, space=space, sampler="grid", finalists=0)


if __name__ == "__main__":
    main(define)
