"""Trains, resumes, decodes and scores on a GPU, and compares the losses with the CPU's.

It needs only the plain-PyTorch core. It exits with 1 if there is no GPU or any check fails.
"""

import argparse
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from gec_study import Decode, GecStudyError, JointARNAR, Score, Train, presets
from gec_study.cli.terminal import plain_messages
from gec_study.models.devices import choose_device, working_precision
from gec_study.steps.store import Store
from gec_study.training import loop
from gec_study.training.curves import read_points

Check = tuple[str, bool]


class Interrupted(Exception):
    pass


class InterruptedTrainer(loop.Trainer):
    def update(self, batches: Any) -> None:
        if self.state.progress.update == self.planned * 3 // 4:
            raise Interrupted
        super().update(batches)


def curve(store: Store, model: Train, name: str) -> list[float]:
    return [p["values"][name] for p in read_points(store.path(model)) if name in p["values"]]


def close(a: float, b: float, tolerance: float) -> bool:
    return abs(a - b) <= tolerance * abs(b)


def against_the_cpu(model: Train, tested: Store, cpu: Store, device: str) -> Iterator[Check]:
    tested.build(model, device)
    cpu.build(model, "cpu")
    facts = tested.manifest(model)["facts"]
    print(f"{model.label}: {facts['tokens'] / facts['seconds']:,.0f} tokens a second")
    # Rounding differences grow as training goes on, so the last loss gets more room.
    for name, index, tolerance in (("train/ar_loss", 0, 0.02), ("dev/loss", -1, 0.35)):
        here, there = curve(tested, model, name)[index], curve(cpu, model, name)[index]
        yield f"{name} {here:.3f}, on the CPU {there:.3f}", close(here, there, tolerance)


def resumed(model: Train, unbroken: Store, broken: Store, device: str) -> Iterator[Check]:
    trainer, loop.Trainer = loop.Trainer, InterruptedTrainer  # type: ignore[misc]
    try:
        with suppress(Interrupted):
            broken.build(model, device, save_every=0)
    finally:
        loop.Trainer = trainer  # type: ignore[misc]
    stopped = not broken.has(model)
    broken.build(model, device)
    here, there = curve(broken, model, "dev/loss")[-1], curve(unbroken, model, "dev/loss")[-1]
    yield f"resumed: dev/loss {here:.4f}, unbroken {there:.4f}", stopped and close(here, there, 0.1)


def checks(folder: Path, device: str) -> Iterator[Check]:
    setup = presets.koyama("practice")
    tested, cpu, broken = (Store(folder / name) for name in ("tested", "cpu", "broken"))
    plain = setup.corrector(1).but(recipe=setup.pre_training)
    joint = plain.but(objective=JointARNAR(0.2, 0.5, max_lambda=0.5))
    reverse = [setup.pseudo(name, 1).model for name in ("CNN", "LSTM")]
    for model in (plain, joint, *reverse):
        yield from against_the_cpu(model, tested, cpu, device)
    yield from resumed(joint, tested, broken, device)

    fine_tuned = setup.fine_tuned(setup.pre_trained(["CNN", "LSTM"], seed=1))
    for name, corrector in (("pseudo data, Adafactor", fine_tuned), ("ensemble", (plain, joint))):
        score = Score(Decode(corrector, setup.dev), "plain")
        tested.build(score, device)
        value = tested.manifest(score)["facts"]["value"]
        yield f"{name}: F0.5 {100 * value:.1f} on the synthetic practice corpus", value >= 0.5

    output = Decode(plain, setup.dev)
    shutil.rmtree(cpu.path(plain))
    shutil.copytree(tested.path(plain), cpu.path(plain))
    here, there = (
        (store.build(output, where) / "hypotheses.txt").read_text("utf-8").splitlines()
        for store, where in ((tested, device), (cpu, "cpu"))
    )
    same = sum(a == b for a, b in zip(here, there, strict=True)) / len(here)
    yield f"the same weights give the CPU's output for {same:.1%} of sentences", same >= 0.95


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cpu checks this script itself")
    name = parser.parse_args().device
    if name == "cuda" and not torch.cuda.is_available():
        raise GecStudyError(f"torch {torch.__version__} finds no GPU here, so nothing was checked.")
    device = choose_device(name)
    card = torch.cuda.get_device_name() if name == "cuda" else "CPU"
    print(f"{card}, torch {torch.__version__}, {working_precision(device)}")
    failures = 0
    with TemporaryDirectory() as folder:
        for line, passed in checks(Path(folder), name):
            print(f"{'ok  ' if passed else 'FAIL'} {line}", flush=True)
            failures += not passed
    if failures:
        raise GecStudyError(f"{failures} checks failed.")


if __name__ == "__main__":
    with plain_messages():
        main()
