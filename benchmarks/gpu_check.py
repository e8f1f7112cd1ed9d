"""Trains, resumes, decodes and scores on a GPU, and compares the losses with the CPU's.

It needs only the plain-PyTorch core. It exits with 1 if there is no GPU or any check fails.
"""

import argparse
import random
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from gec_study import LSTM, Decode, GecStudyError, JointARNAR, Score, Train, Transformer, presets
from gec_study.cli.terminal import plain_messages
from gec_study.decoding.beam_search import beam_search, best_of
from gec_study.decoding.graph_search import graph_search
from gec_study.decoding.noise import Noise
from gec_study.decoding.rewriter import Rewriter
from gec_study.models.devices import autocast, can_compile, choose_device, working_precision
from gec_study.models.pretrained.t5 import T5Network
from gec_study.models.sentences import Sentences
from gec_study.models.subwords import END
from gec_study.models.transformer.network import EncoderDecoder
from gec_study.steps.store import Store
from gec_study.steps.train import PLAIN
from gec_study.training import loop
from gec_study.training.batching import Batch
from gec_study.training.curves import read_points

Check = tuple[str, bool]
SMALL_T5 = {
    **{"d_model": 64, "num_heads": 4, "d_kv": 16, "d_ff": 128, "vocab_size": 200},
    **{"num_layers": 2, "num_decoder_layers": 2, "layer_norm_epsilon": 1e-6},
    **{"dense_act_fn": "gelu_new", "is_gated_act": True, "shares_output": False},
    **{"relative_attention_max_distance": 128, "relative_attention_num_buckets": 32},
}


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


def gradient_of(network: Any, batch: Batch, precision: torch.dtype) -> torch.Tensor:
    with autocast(batch.source.layout.device, precision):
        # Every word is masked, so that rounding cannot change which.
        joint = isinstance(network, EncoderDecoder)
        terms = (JointARNAR(0.999, 0.5) if joint else PLAIN).terms(network, batch, 0.1)
    # A mean over an update's tokens, as in training: it is small gradients that underflow.
    terms = {name: term / 16_000 for name, term in terms.items()}
    parts = torch.autograd.grad(list(terms.values()), list(network.parameters()))
    return torch.cat([part.flatten() for part in parts]).cpu()


def fast_paths(device: torch.device) -> Iterator[Check]:
    """The GPU's own attention kernels and the compiled layers, against the CPU in float32."""
    generator, cpu = random.Random(0), torch.device("cpu")
    sources, targets = (
        [[*generator.choices(range(5, 200), k=generator.randint(0, 30)), END] for _ in range(60)]
        for _ in range(2)
    )
    torch.manual_seed(0)
    own = Transformer(layers=2, width=128, feed_forward=256, heads=2).build(200, 0.0)
    t5 = T5Network(SMALL_T5, [7, 8], 0.0)
    lstm = LSTM(width=128, attention="location").build(200, 0.0)
    for name, network in (("Transformer", own), ("T5", t5), ("LSTM", lstm)):
        expected = gradient_of(network, Batch.of(sources, targets, cpu), torch.float32)
        batch = Batch.of(sources, targets, device)
        for way in ("eager", "compiled")[: 1 + (can_compile(device) and network is not lstm)]:
            if way == "compiled":
                network.fuse()
            found = gradient_of(network.to(device), batch, working_precision(device))
            error = float((found - expected).norm() / expected.norm())
            yield f"{name}, {way}: the gradient is {error:.2%} off the CPU's", error < 0.05


def graphs(model: Train, store: Store, device: torch.device) -> Iterator[Check]:
    rewriter = Rewriter.load([store.path(model) / "checkpoint"], device)
    network: Any = rewriter.model
    batch = Sentences.of(rewriter.subwords.encode(model.dev.load().sources), device)
    with autocast(device, working_precision(device)):
        plain = beam_search(network, batch, 5)
        # Noise that is drawn anew at each replay changes some outputs, and leaves others.
        for scale, least, most in ((0, 0.98, 1), (5, 0.05, 0.9)):
            noise = Noise(scale, 1, device) if scale else None
            found = best_of(graph_search(network, batch, 5, 1, noise))
            same = sum(a == b for a, b in zip(found, plain, strict=True)) / len(plain)
            line = f"search by graph at β = {scale} gives plain search's output for {same:.1%}"
            yield line, least <= same <= most


def short_of_memory(model: Train, store: Store) -> Iterator[Check]:
    recipe = model.recipe.but(batch_tokens=30_000, epochs=1)
    model = model.but(model=Transformer(), recipe=recipe)
    roomy = Store(store.root / "roomy")
    torch.cuda.reset_peak_memory_stats()
    roomy.build(model, "cuda")
    limit = 0.4 * torch.cuda.max_memory_allocated()
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(limit / torch.cuda.mem_get_info()[1])
    store.build(model, "cuda")
    torch.cuda.set_per_process_memory_fraction(1.0)
    here, there = (curve(each, model, "dev/loss")[-1] for each in (store, roomy))
    errors = torch.cuda.memory_stats()["num_ooms"]
    line = f"out of memory {errors} times in {limit / 2**30:.1f} GiB: dev/loss {here:.4f}"
    yield f"{line}, with room {there:.4f}", errors > 0 and close(here, there, 0.01)


def checks(folder: Path, device: str) -> Iterator[Check]:
    setup = presets.koyama("practice")
    tested, cpu, broken = (Store(folder / name) for name in ("tested", "cpu", "broken"))
    plain = setup.corrector(1).but(recipe=setup.pre_training)
    joint = plain.but(objective=JointARNAR(0.2, 0.5, max_lambda=0.5))
    reverse = [setup.pseudo(name, 1).model for name in ("CNN", "LSTM")]
    for model in (plain, joint, *reverse):
        yield from against_the_cpu(model, tested, cpu, device)
    yield from resumed(joint, tested, broken, device)
    yield from fast_paths(torch.device(device))
    if device == "cuda":
        yield from short_of_memory(joint, tested)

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
    yield from graphs(plain, tested, torch.device(device))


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
