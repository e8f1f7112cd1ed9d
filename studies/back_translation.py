"""Which back-translation model, or which pair, gives the best corrector? (Koyama et al. 2021)"""

from collections.abc import Callable
from functools import partial

from gec_study import Comparison, Decode, Sampling, Score, SyntheticErrors, Vote, main, presets

COMBINATIONS = [
    ("Transformer",),
    ("CNN",),
    ("LSTM",),
    ("Transformer", "CNN"),
    ("Transformer", "Transformer"),
    ("CNN", "CNN"),
]
# Seed sentences, updates on the pseudo data, epochs of a reverse model, and those of a corrector.
SIZES = {"cpu": (100_000, 4000, 6, 18), "gpu": (1_000_000, 30_000, 20, 18)}


def define(preset: str) -> Comparison:
    if preset in SIZES:
        setup = presets.low_resource(preset).with_back_translation(*SIZES[preset])
    else:
        setup = presets.koyama(preset)
    setup = setup.balanced(*((0, -1, 1) if preset == "practice" else (0, -0.5, 0.5, -1, 1)))

    def no_pseudo_data(seed: int) -> Score:
        return setup.score(setup.corrector(seed))

    def equal_updates(seed: int) -> Score:
        return setup.score(setup.control(seed))

    def pseudo_data_from(architectures: tuple[str, ...], seed: int) -> Score:
        return setup.score(setup.fine_tuned(setup.pre_trained(architectures, seed)))

    def rules(seed: int) -> Score:
        pairs = SyntheticErrors(setup.clean, fit_to=setup.train, seed=seed)
        return setup.score(setup.fine_tuned(setup.pre_trained_on(pairs, seed)))

    def sampled(sampling: Sampling, seed: int) -> Score:
        pairs = setup.pseudo("Transformer", seed).but(noise=sampling)
        return setup.score(setup.fine_tuned(setup.pre_trained_on(pairs, seed)))

    def vote(seed: int) -> Score:
        """The edits that two of the three single correctors agree on. It trains nothing new."""
        # The practice preset must run without spaCy's model.
        annotator = "plain" if preset == "practice" else "errant"
        correctors = {
            name: pseudo_data_from((name,), seed).but(metric=annotator).output
            for name in setup.back_translators
        }
        return Score(Decode(Vote(correctors, at_least=2, annotator=annotator), setup.dev))

    # On two cores the two doubled architectures would take hours more.
    combinations = COMBINATIONS[:4] if preset == "cpu" else COMBINATIONS
    beyond_the_paper: dict[str, Callable[[int], Score]] = {
        "rules": rules,
        "sampling": partial(sampled, Sampling()),
        "top-10 sampling": partial(sampled, Sampling(top_k=10)),
    }
    return Comparison(
        "back-translation",
        {"none": no_pseudo_data, "none, equal updates": equal_updates}
        | {" & ".join(names): partial(pseudo_data_from, names) for names in combinations}
        | ({} if preset == "paper" else beyond_the_paper)
        | {"vote of the three": vote},
        seeds=1 if preset == "practice" else 3,
        ensembles=preset != "cpu",
        tests=setup.tests,
        revision=3,
        gpus_per_trial=0.25 if preset == "gpu" else 1,
        # How many pairs of each pseudo corpus are typed by ERRANT. None takes all.
        pseudo_sample={"practice": 200, "cpu": 1000, "gpu": 10_000, "paper": 100_000}[preset],
    )


if __name__ == "__main__":
    main(define)
