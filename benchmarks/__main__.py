"""Measures gec-study beside its peers. Needs W&I+LOCNESS in $GEC_STUDY_DATA."""

import argparse
import json
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from benchmarks import paper_scale, search, training
from benchmarks.material import Material
from gec_study import GecStudyError, presets
from gec_study.cli.terminal import plain_messages
from gec_study.models.devices import choose_device
from gec_study.settings import hint


class Row(NamedTuple):
    """`measure` gives each round's figure, under what to add to the row's key."""

    measure: Callable[[Material], dict[str, np.ndarray]]
    unit: str
    at_base: bool = False
    devices: tuple[str, ...] = ("cpu", "cuda")


def _of_the_engine(name: str, unit: str) -> Row:
    def measure(material: Material) -> dict[str, np.ndarray]:
        from benchmarks import engine

        return {"": np.array(getattr(engine, name)(min(material.rounds, 2)))}

    return Row(measure, unit, devices=("cpu",))


ROWS = {
    "joint_step": Row(training.joint_step, "times a plain step's cost"),
    "joint_step_base": Row(training.joint_step, "times a plain step's cost", at_base=True),
    "training": Row(training.training, "times transformers' rate"),
    "training_base": Row(training.training, "times transformers' rate", at_base=True),
    "beam": Row(search.beam, "times the peer's rate"),
    "beam_base": Row(search.beam, "times the peer's rate", at_base=True),
    "beam_pretrained": Row(search.beam_pretrained, "times the peer's rate"),
    "greedy": Row(search.greedy, "times stepwise search's rate"),
    "noisy_beam": Row(search.noisy_beam, "times plain search's cost"),
    "trial_overhead": _of_the_engine("trial_overhead", "seconds a trial"),
    "two_workers": _of_the_engine("two_workers", "of two processes' rate"),
    "two_workers_short": _of_the_engine("two_workers_short", "of two processes' rate"),
    "big": Row(paper_scale.big, "", devices=("cuda",)),
    "hours": Row(paper_scale.hours, "GPU-hours", devices=("cuda",)),
}


def main() -> None:
    parser = argparse.ArgumentParser("make bench", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"by default all: {', '.join(ROWS)}")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--json", type=Path, help="write each key's median there")
    asked = parser.parse_args()
    usable = [key for key, row in ROWS.items() if asked.device in row.devices]
    for key in set(asked.rows) - set(usable):
        raise GecStudyError(f"There is no row {key!r} on {asked.device}. {hint(key, usable)}")
    device = choose_device(asked.device)
    torch.set_num_threads(asked.threads)
    os.environ["TRANSFORMERS_VERBOSITY"] = "error"
    warnings.simplefilter("ignore")

    small = Material.small(device, asked.rounds)
    if missing := [message for data in small.model.datasets() for message in data.missing()]:
        raise GecStudyError(missing[0])
    base = Material.like(presets.koyama("paper").corrector(1), device, asked.rounds)
    card = torch.cuda.get_device_name() if device.type == "cuda" else f"{asked.threads} CPU threads"
    print(f"{card}, torch {torch.__version__}. Median (lowest to highest) of the rounds.")
    medians = {}
    for key in asked.rows or usable:
        row = ROWS[key]
        for suffix, figures in row.measure(base if row.at_base else small).items():
            medians[key + suffix] = median = round(float(np.median(figures)), 3)
            spread = f"({figures.min():.2f} to {figures.max():.2f})"
            print(f"{key + suffix:30} {median:6.2f} {spread} {row.unit}", flush=True)
        if asked.json:
            asked.json.write_text(json.dumps(medians, indent=2), encoding="utf-8")


if __name__ == "__main__":
    with plain_messages():
        main()
