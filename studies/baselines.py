"""Cao et al.'s Table 1: plain training, CMLM, JANUS, SAD and the joint objective."""

from collections.abc import Callable
from functools import partial

from gec_study import (
    CMLM,
    JANUS,
    Architecture,
    Comparison,
    CrossEntropy,
    Decode,
    JointARNAR,
    MaskedLM,
    Objective,
    Score,
    Transformer,
    main,
    presets,
)


def define(preset: str) -> Comparison:
    setup = presets.cao(preset)

    def trained(model: Architecture, objective: Objective, seed: int) -> Score:
        return setup.score(setup.corrector(seed).but(model=model, objective=objective))

    def shallow_decoder(seed: int) -> Score:
        """Sun et al. (2021): three quarters of the layers encode, and greedy search drafts."""
        depth = 2 * vars(setup.model)["layers"]
        model = setup.model.but(
            layers=depth - max(depth // 4, 1), decoder_layers=max(depth // 4, 1)
        )
        return Score(Decode(setup.corrector(seed).but(model=model), setup.dev, beam=1))

    joint = JointARNAR(mask_ratio=0.20, kl_weight=0.5)  # the paper's best
    conditions: dict[str, Callable[[int], Score]] = {
        "baseline, plain": partial(trained, setup.model, CrossEntropy()),
        "cmlm": partial(trained, CMLM(**vars(setup.model)), MaskedLM()),
        "janus": partial(trained, setup.model, JANUS()),
        "joint": partial(trained, setup.model, joint),
        "sad": shallow_decoder,
    }
    if preset == "paper":
        conditions["joint, base size"] = partial(trained, Transformer(), joint)
    return Comparison(
        "baselines",
        conditions,
        seeds=3 if preset in ("gpu", "paper") else 1,
        ensembles=False,
        tests=setup.tests,
        gpus_per_trial=0.25 if preset == "gpu" else 1,
    )


if __name__ == "__main__":
    main(define)
