"""Which mask ratio δ and KL weight α help the joint AR+NAR corrector most? (Cao et al. 2023)"""

from optuna.pruners import SuccessiveHalvingPruner

from gec_study import Float, JointARNAR, Score, Study, main, presets

# trials, seeds, finalists, fresh seeds
BUDGETS = {
    "practice": (4, 1, 1, 1),
    "cpu": (8, 1, 1, 3),
    "gpu": (20, 1, 3, 3),
    "paper": (24, 3, 3, 3),
}
# δ and α: the paper's best for English, and a mild point.
PAPERS_BEST, MILD = (0.20, 0.5), (0.10, 0.1)


def define(preset: str) -> Study:
    # The joint objective learns more slowly, so a short training would count against it.
    setup = (
        presets.low_resource(preset).trained_longer(epochs=18)
        if preset in ("cpu", "gpu")
        else presets.cao(preset)
    )
    trials, seeds, finalists, fresh_seeds = BUDGETS[preset]
    if preset == "practice":
        setup, points = setup.balanced(0, -1, 1), [PAPERS_BEST]
    else:
        # The joint objective's best checkpoint is seldom its last, and 500 sentences can miss it.
        setup = setup.balanced(0, -0.5, 0.5, -1, 1).following_the_score(2000)
        points = [PAPERS_BEST, MILD]

    def trial(mask_ratio: float, kl_weight: float, seed: int) -> Score:
        return setup.score(setup.corrector(seed, JointARNAR(mask_ratio, kl_weight)))

    def baseline(seed: int) -> Score:
        return setup.score(setup.corrector(seed))

    return Study(
        "mask-ratio-and-kl",
        trial,
        baseline=baseline,
        space={"mask_ratio": Float(0.10, 0.35), "kl_weight": Float(0.0, 1.2)},
        always_try=[{"mask_ratio": ratio, "kl_weight": weight} for ratio, weight in points],
        trials=trials,
        pruner=SuccessiveHalvingPruner(1, reduction_factor=3) if trials >= 20 else None,
        seeds=seeds,
        finalists=finalists,
        fresh_seeds=fresh_seeds,
        tests=setup.tests,
        revision=3,
        gpus_per_trial=0.25 if preset == "gpu" else 1,
    )


if __name__ == "__main__":
    main(define)
