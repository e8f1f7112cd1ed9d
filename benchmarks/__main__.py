"""Measures gec-study beside its peers. Needs W&I+LOCNESS in $GEC_STUDY_DATA."""

import argparse
import json
from pathlib import Path

import numpy as np
import torch

from benchmarks.material import Material
from benchmarks.rows import ROWS, measure
from benchmarks.timing import new_processes
from gec_study import GecStudyError
from gec_study.cli.terminal import plain_messages
from gec_study.models.devices import choose_device
from gec_study.settings import hint


def processor(device: torch.device, threads: int) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name()
    name, vectors = (
        torch.cpu.get_capabilities()["cpu_name"],
        torch.backends.cpu.get_cpu_capability(),
    )
    return f"{name} with {vectors}, {threads} threads"


def main() -> None:
    parser = argparse.ArgumentParser("make bench", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"by default all: {', '.join(ROWS)}")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--without-onednn", action="store_true", help="as on Intel's processors")
    parser.add_argument("--json", type=Path, help="write the processor and each median there")
    asked = parser.parse_args()
    usable = [key for key, row in ROWS.items() if asked.device in row.devices]
    for key in set(asked.rows) - set(usable):
        raise GecStudyError(f"There is no row {key!r} on {asked.device}. {hint(key, usable)}")
    device = choose_device(asked.device)
    small = Material.small(device, asked.rounds)
    if missing := [message for data in small.model.datasets() for message in data.missing()]:
        raise GecStudyError(missing[0])
    machine = processor(device, asked.threads)
    print(f"{machine}, torch {torch.__version__}. Median (lowest to highest) of the rounds.")
    medians: dict[str, float | str] = {"processor": machine}
    for key in asked.rows or usable:
        # What one row leaves in the allocator would change the next one's figure by a tenth.
        with new_processes(1) as pool:
            found = pool.submit(measure, key, device, asked).result()
        for suffix, figures in found.items():
            medians[key + suffix] = median = round(float(np.median(figures)), 3)
            spread = f"({figures.min():.2f} to {figures.max():.2f})"
            print(f"{key + suffix:30} {median:6.2f} {spread} {ROWS[key].unit}", flush=True)
        if asked.json:
            asked.json.write_text(json.dumps(medians, indent=2), encoding="utf-8")


if __name__ == "__main__":
    with plain_messages():
        main()
