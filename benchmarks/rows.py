"""Lists the rows of `make bench`."""

import os
import warnings
from argparse import Namespace
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from benchmarks import paper_scale, search, training
from benchmarks.material import Material
from gec_study import presets


class Row(NamedTuple):
    """`measure` gives each round's figure, under what to add to the row's key."""

    measure: Callable[[Material], dict[str, np.ndarray]]
    unit: str
    at_base: bool = False
    devices: tuple[str, ...] = ("cpu", "cuda")


def _of_the_engine(name: str, unit: str) -> Row:
    def measure(material: Material) -> dict[str, np.ndarray]:
        from benchmarks import engine

        return {"": np.array(getattr(engine, name)(material.rounds))}

    return Row(measure, unit, devices=("cpu",))


def _study(material: Material) -> dict[str, np.ndarray]:
    from benchmarks.study.row import study  # a GPU machine may have no Optuna

    return study(material)


ROWS = {
    "joint_step": Row(training.joint_step, "times a plain step's cost"),
    "joint_step_base": Row(training.joint_step, "times a plain step's cost", at_base=True),
    "training": Row(training.training, "times transformers' rate"),
    "training_base": Row(training.training, "times transformers' rate", at_base=True),
    "beam": Row(search.beam, "times the peer's rate"),
    "beam_base": Row(search.beam, "times the peer's rate", at_base=True),
    "beam_pretrained": Row(search.beam_pretrained, "times the peer's rate"),
    "greedy": Row(search.greedy, "times stepwise search's rate"),
    "greedy_batch": Row(search.greedy_batch, "times stepwise search's rate", devices=("cpu",)),
    "noisy_beam": Row(search.noisy_beam, "times plain search's cost"),
    "trial_overhead": _of_the_engine("trial_overhead", "seconds a trial"),
    "two_workers": _of_the_engine("two_workers", "of two processes' rate"),
    "two_workers_short": _of_the_engine("two_workers_short", "of two processes' rate"),
    "study": Row(_study, "times a script's rate", devices=("cpu",)),
    "graphs": Row(search.graphs, "times plain search's rate", devices=("cuda",)),
    "big": Row(paper_scale.big, "", devices=("cuda",)),
    "hours": Row(paper_scale.hours, "GPU-hours", devices=("cuda",)),
}


def measure(key: str, device: torch.device, asked: Namespace) -> dict[str, np.ndarray]:
    torch.set_num_threads(asked.threads)
    torch.backends.mkldnn.enabled = not asked.without_onednn  # type: ignore[assignment]
    os.environ.update(TRANSFORMERS_VERBOSITY="error", HF_HUB_DISABLE_PROGRESS_BARS="1")
    warnings.simplefilter("ignore")
    material = Material.small(device, asked.rounds)
    if ROWS[key].at_base:
        material = Material.like(presets.koyama("paper").corrector(1), device, asked.rounds)
    return ROWS[key].measure(material)
