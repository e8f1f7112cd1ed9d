"""The training loop."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gec_study.errors import GecStudyError
from gec_study.models.devices import autocast, can_compile, working_precision
from gec_study.models.weights import save_weights
from gec_study.training import curves
from gec_study.training.batching import Batch, Batches, MakeBatch
from gec_study.training.best_checkpoints import BestCheckpoints
from gec_study.training.micro_batches import MicroBatches, too_little_memory
from gec_study.training.objectives import Objective
from gec_study.training.optimizers import make_optimizer
from gec_study.training.process_group import ProcessGroup
from gec_study.training.recipe import Recipe
from gec_study.training.resume import TrainingState
from gec_study.training.token_pairs import TokenPairs

POINTS_ON_A_CURVE = 200
# Parameters times tokens from which compiling repays its time: some minutes on a large GPU.
WORTH_COMPILING = 2e16
# Scores the network as it is. Gives the score, and the values for the curves.
Scorer = Callable[[], tuple[float, dict[str, float]]]


class Trainer:
    """Keeps its log and resume file in `folder`, and the best weights in `folder/checkpoint`."""

    _sums: Tensor
    _tokens: int
    _counted: int
    _began: float
    _warm = False

    def __init__(
        self,
        network: Any,
        pairs: TokenPairs,
        dev: TokenPairs,
        *,
        recipe: Recipe,
        objective: Objective,
        seed: int,
        folder: Path,
        device: torch.device,
        precision: torch.dtype | None = None,
        processes: ProcessGroup | None = None,
        make_batch: MakeBatch = Batch.of,
        scorer: Scorer | None = None,
    ) -> None:
        self.network, self._scorer = network.to(device), scorer
        self.recipe, self.objective, self.seed = recipe, objective, seed
        self.folder, self.device, self._best = folder, device, BestCheckpoints(folder)
        self.precision = precision or working_precision(device, network.overflows_float16)
        self.processes = processes or ProcessGroup()
        self.passes = MicroBatches(
            self.processes, device, network.never_pads(device, self.precision)
        )
        self.batches = Batches(pairs, recipe.batch_tokens, recipe.max_length, make_batch)
        self.dev_batches = Batches(dev, recipe.batch_tokens, recipe.max_length, make_batch)
        if not self.batches or not self.dev_batches:
            raise GecStudyError(
                f"No {'dev' if self.batches else 'training'} pair has {recipe.max_length} pieces "
                "or fewer. Raise the recipe's max_length."
            )
        self.updates_per_epoch = math.ceil(len(self.batches) / recipe.accumulate)
        self.planned = recipe.planned(self.updates_per_epoch)
        scaler = torch.amp.GradScaler(device.type, enabled=self.precision == torch.float16)
        self._parameters = list(network.parameters())
        optimizer = make_optimizer(self._parameters, recipe)
        self.state = TrainingState(network, optimizer, scaler, device)
        parameters = sum(parameter.numel() for parameter in self._parameters)
        tokens = self.planned / self.updates_per_epoch * int(pairs.target.lengths.sum())
        if parameters * tokens >= WORTH_COMPILING and can_compile(device):
            network.fuse()
        self._begin_window()

    def run(
        self, save_every: float, after_epoch: Callable[[int, float], None] | None = None
    ) -> dict[str, Any]:
        """Train to the end, saving after each evaluation and about every `save_every` seconds."""
        self.state.restore(self.folder)
        if self.device.type == "cuda":
            torch.cuda.reset_peak_memory_stats()
        progress, per_epoch = self.state.progress, self.updates_per_epoch
        if self.processes.is_main:
            curves.forget_after(self.folder, progress.update)
        log_every = min(100, max(5, self.planned // POINTS_ON_A_CURVE))
        saved = time.monotonic()
        self._begin_window()
        for group in self._groups_left():
            self.update(group)
            if not self._warm:
                self._discount_first_update()
            evaluates = self.recipe.evaluates(progress.update, per_epoch)
            if not evaluates and progress.update % log_every:
                continue
            values = self._end_window()
            if evaluates:
                values |= self._evaluate()
            if self.processes.is_main:
                curves.append_point(self.folder, progress.update, values)
                if evaluates or time.monotonic() - saved >= save_every:
                    self.state.save(self.folder)
                    self._best.remove_all_but(progress.best_updates)
                    saved = time.monotonic()
            if after_epoch and progress.update % per_epoch == 0:
                after_epoch(progress.update // per_epoch, values[curves.DEV_LOSS])
            self._begin_window()
        return self._facts() | self._average()

    def _groups_left(self) -> Iterator[list[np.ndarray]]:
        """The batches of each update that is still to be made."""
        progress, size = self.state.progress, self.recipe.accumulate
        while not self._finished():
            epoch, done = divmod(progress.update, self.updates_per_epoch)
            order = self.batches.epoch(self.seed, epoch)
            starts = range(done * size, len(order), size)[: self.planned - progress.update]
            yield from (order[start : start + size] for start in starts)

    def _facts(self) -> dict[str, Any]:
        progress = self.state.progress
        at_best = self.objective.curves(progress.best_update / self.planned)
        return {
            **{name: value for name, value in asdict(progress).items() if name != "ranked"},
            **{f"best_{name}": value for name, value in at_best.items()},
            "epochs": progress.update / self.updates_per_epoch,
            "mean_tokens_per_second": progress.tokens / progress.seconds,
            "pairs": self.batches.kept,
            "too_long": len(self.batches.pairs) - self.batches.kept,
        }

    def update(self, group: list[np.ndarray]) -> None:
        """One step of the optimiser, on the pairs of these batches."""
        state = self.state
        state.progress.update += 1
        update, tokens = state.progress.update, sum(map(self.batches.tokens, group))
        weights, count = (
            self.objective.weights(update / self.planned),
            self._count(self.batches, group),
        )
        if not self.processes.is_main:  # only the main process's generators are saved
            entropy = np.random.SeedSequence([self.seed, self.processes.rank, update])
            torch.manual_seed(int(entropy.generate_state(1)[0]))

        def find_gradient(passes: Iterator[Batch]) -> Tensor:
            state.optimizer.zero_grad()
            sums = torch.zeros(len(weights), device=self.device)
            for batch in passes:
                with autocast(self.device, self.precision):
                    given = batch.for_training(self.recipe)
                    terms = self.objective.terms(self.network, given, self.recipe.label_smoothing)
                loss = torch.stack([weights[name] * terms[name] for name in weights]).sum()
                state.scaler.scale(loss / count).backward()
                sums += torch.stack([terms[name].detach() for name in weights])
            return sums

        self._sums = self._sums + self.passes.run(find_gradient, self.batches, group)
        self._tokens, self._counted = self._tokens + tokens, self._counted + count
        try:
            self.processes.sum_gradients(self._parameters)
            self._descend(self.recipe.rate(update, self.planned))
        except torch.OutOfMemoryError:
            raise too_little_memory("the optimiser") from None

    def _descend(self, rate: float) -> None:
        state = self.state
        for group in state.optimizer.param_groups:
            group["lr"] = rate
        if self.recipe.clip_norm is not None:
            state.scaler.unscale_(state.optimizer)
            torch.nn.utils.clip_grad_norm_(self._parameters, self.recipe.clip_norm)
        state.scaler.step(state.optimizer)
        state.scaler.update()
        state.optimizer.zero_grad()

    @torch.no_grad()
    def dev_loss(self) -> float:
        def add_up(passes: Iterator[Batch]) -> Tensor:
            loss = torch.zeros((), dtype=torch.float64, device=self.device)
            with autocast(self.device, self.precision):
                for batch in passes:
                    loss += self.objective.dev_loss(self.network, batch)
            return loss

        self.network.eval()
        order = self.dev_batches.epoch(0, 0)
        losses = [self.passes.run(add_up, self.dev_batches, [indices]) for indices in order]
        loss = self.processes.sum(torch.stack(losses).sum())
        return float(loss) / self._count(self.dev_batches, order)

    def _count(self, batches: Batches, group: list[np.ndarray]) -> int:
        """What the summed losses of these pairs are divided by."""
        return sum(map(len if self.objective.per_sentence else batches.tokens, group))

    def _finished(self) -> bool:
        progress, patience = self.state.progress, self.recipe.patience
        waited = progress.update // self.updates_per_epoch - progress.best_epoch
        return progress.update >= self.planned or (patience is not None and waited >= patience)

    def _evaluate(self) -> dict[str, float]:
        """Keeps the weights if they are the best so far. The loss decides between equal scores."""
        progress = self.state.progress
        loss = self._finite("dev", self.dev_loss())
        score, values = self._score()
        better = progress.best_dev_loss is None or loss < progress.best_dev_loss
        if self.recipe.choose_by == "score" and progress.best_score not in (None, score):
            better = (score or 0) > (progress.best_score or 0)
        if better:
            progress.best_dev_loss, progress.best_score = loss, score
            progress.best_update = progress.update
            progress.best_epoch = math.ceil(progress.update / self.updates_per_epoch)
            if self.processes.is_main:
                save_weights(self.folder / "checkpoint", self.network)
        if (count := self.recipe.averaged_checkpoints) > 1:
            rank = -(score or 0) if self.recipe.choose_by == "score" else 0
            progress.ranked = sorted([*progress.ranked, [rank, loss, progress.update]])[:count]
            if self.processes.is_main and progress.update in progress.best_updates:
                self._best.save(progress.update, self.network)
        return {curves.DEV_LOSS: loss} | values

    def _average(self) -> dict[str, Any]:
        """Replaces the best checkpoint by the mean of the best, if the recipe asks for that."""
        if not (updates := self.state.progress.best_updates) or not self.processes.is_main:
            return {}
        self._best.load_mean(updates, self.network)
        save_weights(self.folder / "checkpoint", self.network)
        return {"averaged_updates": sorted(updates)}

    def _score(self) -> tuple[float | None, dict[str, float]]:
        """The main process scores, and all learn the result, so that they stop together."""
        if self._scorer is None:
            return None, {}
        progress, began = self.state.progress, time.monotonic()
        score, values = self._scorer() if self.processes.is_main else (0.0, {})
        progress.scoring_seconds = (progress.scoring_seconds or 0) + time.monotonic() - began
        shared = torch.tensor(score, dtype=torch.float64, device=self.device)
        return float(self.processes.sum(shared)), values

    def _begin_window(self) -> None:
        self.network.train()
        self._sums = torch.zeros((), device=self.device)
        self._tokens = self._counted = self._untimed_tokens = 0
        self._began = time.monotonic()

    def _discount_first_update(self) -> None:
        """A process's first update also starts libraries and compiles, so it is not timed."""
        self._sums.tolist()  # waits for the device
        self._warm, self._untimed_tokens = True, self._tokens
        self._first_began, self._began = self._began, time.monotonic()

    def _end_window(self) -> dict[str, float]:
        """Means since the last logged update. Only here does the host wait for the device."""
        progress = self.state.progress
        names = self.objective.weights(progress.update / self.planned)
        values = {
            f"{name}_loss": self._finite(name, total / self._counted)
            for name, total in zip(names, self.processes.sum(self._sums).tolist(), strict=True)
        }
        if timed := self._tokens - self._untimed_tokens:
            seconds = (time.monotonic() - self._began) * self._tokens / timed
        else:
            seconds = time.monotonic() - self._first_began
        progress.tokens += self._tokens
        progress.seconds += seconds
        values |= self.objective.curves(progress.update / self.planned)
        values["learning_rate"] = self.recipe.rate(progress.update, self.planned)
        values["tokens_per_second"] = self._tokens / seconds
        if self.device.type == "cuda":
            peak = max(progress.peak_memory_megabytes or 0, torch.cuda.max_memory_allocated() / 1e6)
            values["peak_memory_megabytes"] = progress.peak_memory_megabytes = peak
        values["epoch"] = progress.update / self.updates_per_epoch
        values["progress"] = progress.update / self.planned
        return {f"train/{name}": value for name, value in values.items()}

    def _finite(self, name: str, loss: float) -> float:
        if not math.isfinite(loss):
            raise GecStudyError(
                f"Training diverged: the {name} loss is {loss} by update "
                f"{self.state.progress.update}. Lower the learning rate or lengthen the warm-up."
            )
        return loss
