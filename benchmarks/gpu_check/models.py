"""Trains, resumes, decodes and ensembles each kind of model, and compares it with the CPU."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.gpu_check.cases import BASE, DEV, TRAIN, TRAININGS, pretrained
from benchmarks.gpu_check.running import Check, Finding, Skip
from gec_study import BackTranslate, Batch, Dataset, JointARNAR, Sampling, SeedCorpus, Store, Train
from gec_study.decoding.rewriter import Rewriter
from gec_study.models.devices import autocast, choose_device, working_precision
from gec_study.steps.back_translate import CORRUPTED
from gec_study.steps.prepare import start_of
from gec_study.steps.systems.prompted import Prompted
from gec_study.steps.train import CHECKPOINT
from gec_study.training.loop import Trainer

CPU = torch.device("cpu")
# Rounding alone stays well within these. Dropout draws differently on the two devices.
GRADIENT_TOLERANCE, LOSS_TOLERANCE, RESUMED_TOLERANCE, LOG_PROB_TOLERANCE = 0.1, 0.1, 0.02, 0.02
# Of characters. Outputs part for good at a near tie, and unrelated ones reach about 0.3.
LEAST_AGREEMENT = 0.7

Comparison = Callable[[Store, Store], Iterator[Finding]]


def checks() -> list[Check]:
    comparisons: dict[str, Comparison] = {name: partial(_trained, name) for name in TRAININGS}
    comparisons |= {"prompted model": _prompted, "back-translation": _back_translation}
    return [
        Check(f"{name}, {precision}", partial(_in_precision, comparison, precision))
        for precision in ("bf16", "fp16")
        for name, comparison in comparisons.items()
    ]


def _in_precision(comparison: Comparison, precision: str, folder: Path) -> Iterator[Finding]:
    """fp16 is what a card without bf16 gets. T5 and language models then take float32."""
    if precision == "bf16" and working_precision(torch.device("cuda")) != torch.bfloat16:
        raise Skip("this card has no bf16")
    with patch("torch.cuda.is_bf16_supported", return_value=precision == "bf16"):
        yield from comparison(Store(folder / precision), Store(folder / "cpu"))


def near(what: str, found: float, other: str, expected: float, tolerance: float) -> Finding:
    holds = abs(found - expected) <= tolerance * abs(expected)
    return Finding(f"{what} {found:.3f} ({other} {expected:.3f})", holds)


def dev_loss(model: Train, store: Store, device: str = "cuda", **options: Any) -> float:
    store.build(model, device, **options)
    return store.manifest(model)["facts"]["best_dev_loss"]


def _trained(name: str, gpu: Store, cpu: Store) -> Iterator[Finding]:
    model = TRAININGS[name](cpu.root.parent)
    loss = dev_loss(model, gpu)
    yield near("dev loss", loss, "CPU", dev_loss(model, cpu, "cpu"), LOSS_TOLERANCE)
    yield gradient(model, cpu)
    yield near("resumed", _resumed(model, gpu), "unbroken", loss, RESUMED_TOLERANCE)
    checkpoints = [store.path(model) / CHECKPOINT for store in (gpu, cpu)]
    yield from _decoding("", checkpoints[:1], model.model.autoregressive)
    if model.model.forms_ensembles:
        yield from _decoding("ensemble's ", checkpoints, model.model.autoregressive)


def gradient(model: Train, store: Store, fused: bool = False) -> Finding:
    """Of the first weights, without dropout. With `fused`, the GPU's layers are compiled."""
    if isinstance(model.objective, JointARNAR):  # all is masked, so rounding cannot choose
        model = model.but(objective=model.objective.but(mask_ratio=0.999))
    model = model.but(recipe=model.recipe.but(dropout=0, source_dropout=0))
    store.build(model.vocabulary)
    start, sources = start_of(model.vocabulary, store.path, lora=model.lora), DEV.load().sources
    pairs = start.pieces.encode_pairs(sources, sources[::-1])

    def on(device: torch.device) -> torch.Tensor:
        torch.manual_seed(0)
        network: Any = model.model.first_network(start, device).to(device)
        if fused and device != CPU:
            network.fuse()
        with autocast(device, working_precision(device, network.overflows_float16)):
            batch = Batch.of(*pairs, device).for_training(model.recipe)
            terms = model.objective.terms(network, batch, 0.1)
        weights = [each for each in network.parameters() if each.requires_grad]
        parts = torch.autograd.grad(list(terms.values()), weights, materialize_grads=True)
        return torch.cat([part.flatten() for part in parts]).cpu()

    expected = on(CPU)
    error = float((on(choose_device("cuda")) - expected).norm() / expected.norm())
    return Finding(f"gradient {error:.1%} off", error < GRADIENT_TOLERANCE)


def _resumed(model: Train, unbroken: Store) -> float:
    store, update = Store(unbroken.root / "resumed"), Trainer.update
    for step in model.dependencies():
        shutil.copytree(unbroken.path(step), store.path(step), dirs_exist_ok=True)

    def interrupted(trainer: Trainer, group: Any) -> None:
        if trainer.state.progress.update == trainer.planned * 3 // 4:
            raise InterruptedError
        update(trainer, group)

    with patch.object(Trainer, "update", interrupted), suppress(InterruptedError):
        store.build(model, "cuda", save_every=0)
    if not any(store.partial_path(model).glob("resume.*")):
        raise AssertionError("The training left nothing to resume from.")
    return dev_loss(model, store)


def _decoding(whose: str, checkpoints: list[Path], has_log_probs: bool) -> Iterator[Finding]:
    """The same weights on both devices."""
    gpu, cpu = (Rewriter.load(checkpoints, each) for each in (choose_device("cuda"), CPU))
    sources = DEV.load().sources

    def outputs(rewriter: Rewriter) -> list[str]:
        # A prompted model's answers as it wrote them: cleaning would turn nonsense into copies.
        pieces = getattr(rewriter.subwords, "pieces", rewriter.subwords)
        plain = Rewriter(rewriter.model, pieces, rewriter.device)
        biased = plain.with_edit_bias(-1).rewrite(sources[:2], 2, cut=str, edit_bias=-1)
        return [
            *plain.rewrite(sources, 3, cut=str),
            *plain.rewrite(sources[:2], 1, cut=str),
            *biased,
        ]

    yield _agreement(f"{whose}outputs", outputs(gpu), outputs(cpu))
    if has_log_probs:
        found, expected = (np.array(each.log_probs(sources, sources)) for each in (gpu, cpu))
        error = float(np.abs(found - expected).sum() / np.abs(expected).sum())
        yield Finding(f"log p {error:.1%} off", error < LOG_PROB_TOLERANCE)


def _agreement(what: str, found: list[str], expected: list[str]) -> Finding:
    pairs = zip(found, expected, strict=True)
    share = fmean(SequenceMatcher(None, *pair, autojunk=False).ratio() for pair in pairs)
    return Finding(f"{what} {share:.0%} alike", share >= LEAST_AGREEMENT)


def _prompted(gpu: Store, cpu: Store) -> Iterator[Finding]:
    model = pretrained("llama", cpu.root.parent).but(examples=[("He go .", "He goes .")])
    checkpoint = gpu.build(Prompted(model, "word").checkpoint) / CHECKPOINT
    yield from _decoding("", [checkpoint], True)
    yield from _decoding("ensemble's ", [checkpoint] * 2, True)


def _back_translation(gpu: Store, cpu: Store) -> Iterator[Finding]:
    model, clean = BASE.but(reverse=True), SeedCorpus(Dataset("practice-seed"), 100)
    cpu.build(model)
    shutil.copytree(cpu.path(model), gpu.path(model))

    @cache
    def corrupted(store: Store, noise: float | Sampling) -> list[str]:
        step = BackTranslate(model=model, clean=clean, noise=noise, shard_size=50)
        folder = store.build(step, "cuda" if store is gpu else "cpu")
        return (folder / CORRUPTED).read_text("utf-8").splitlines()

    def changed_by_noise(store: Store) -> float:
        pairs = zip(corrupted(store, 0), corrupted(store, 4), strict=True)
        return fmean(1 - SequenceMatcher(None, a.split(), b.split()).ratio() for a, b in pairs)

    yield _agreement("outputs at β = 0", corrupted(gpu, 0), corrupted(cpu, 0))
    likeliest = corrupted(gpu, Sampling(top_k=1)), corrupted(cpu, Sampling(top_k=1))
    yield _agreement("top-1 samples", *likeliest)
    yield near("changed by β = 4", changed_by_noise(gpu), "CPU", changed_by_noise(cpu), 0.3)
    corrector = BASE.but(data=BackTranslate(model=model, clean=clean, noise=4, shard_size=50))
    tuned = corrector.fine_tune(TRAIN, BASE.recipe)
    losses = dev_loss(tuned, gpu), dev_loss(tuned, cpu, "cpu")
    yield near("fine-tuned dev loss", losses[0], "CPU", losses[1], 2 * LOSS_TOLERANCE)
