"""Cao et al.'s Chinese experiment. The models write characters, and are tested over words.

The practice and cpu presets train on a part of MuCGEC's dev set: they show the path, and are far
too small to correct anything.
"""

from optuna.pruners import SuccessiveHalvingPruner

from gec_study import Float, JointARNAR, Score, Study, main, presets


def define(preset: str) -> Study:
    setup = presets.cao_chinese(preset)
    trials, seeds, pruner = 2, 1, None
    if preset in ("gpu", "paper"):
        setup, trials, seeds = setup.following_the_score(), 16, 3
        pruner = SuccessiveHalvingPruner(1, reduction_factor=3)

    def trial(mask_ratio: float, kl_weight: float, seed: int) -> Score:
        return setup.score(setup.corrector(seed, JointARNAR(mask_ratio, kl_weight)))

    return Study(
        "chinese",
        trial,
        baseline=lambda seed: setup.score(setup.corrector(seed)),
        space={"mask_ratio": Float(0.10, 0.35), "kl_weight": Float(0.0, 1.2)},
        always_try=[{"mask_ratio": 0.15, "kl_weight": 1.0}],  # the paper's best for Chinese
        trials=trials,
        pruner=pruner,
        seeds=seeds,
        finalists=seeds,
        fresh_seeds=seeds,
        tests=setup.tests,
        revision=3 if pruner else 2,
    )


if __name__ == "__main__":
    main(define)
