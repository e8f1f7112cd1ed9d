"""The training loop."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from gec_study.errors import GecStudyError
from gec_study.models.checkpoint import save_weights
from gec_study.models.devices import autocast, working_precision
from gec_study.models.interface import Seq2Seq
from gec_study.training import curves
from gec_study.training.batching import Batch, Batches
from gec_study.training.losses import autoregressive_loss
from gec_study.training.objectives import Objective
from gec_study.training.optimizers import make_optimizer
from gec_study.training.recipe import Recipe
from gec_study.training.resume import TrainingState
from gec_study.training.token_pairs import TokenPairs

POINTS_ON_A_CURVE = 200


class Trainer:
    """Keeps its log and resume file in `folder`, and the best weights in `folder/checkpoint`."""

    def __init__(
        self,
        network: Seq2Seq,
        pairs: TokenPairs,
        dev: TokenPairs,
        *,
        recipe: Recipe,
        objective: Objective,
        seed: int,
        folder: Path,
        device: torch.device,
        precision: torch.dtype | None = None,
    ) -> None:
        self.network = network.to(device)
        self.recipe, self.objective, self.seed = recipe, objective, seed
        self.folder, self.device = folder, device
        self.precision = precision or working_precision(device)
        self.batches = Batches(pairs, recipe.batch_tokens, recipe.max_length)
        self.dev_batches = Batches(dev, recipe.batch_tokens, recipe.max_length)
        if not self.batches or not self.dev_batches:
            raise GecStudyError(
                f"No {'dev' if self.batches else 'training'} pair has {recipe.max_length} pieces "
                "or fewer. Raise the recipe's max_length."
            )
        self.updates_per_epoch = math.ceil(len(self.batches) / recipe.accumulate)
        self.planned = recipe.epochs * self.updates_per_epoch
        scaler = torch.amp.GradScaler(device.type, enabled=self.precision == torch.float16)
        optimizer = make_optimizer(network.parameters(), recipe)
        self.state = TrainingState(network, optimizer, scaler, device)
        self._begin_window()

    def run(
        self, save_every: float, after_epoch: Callable[[int, float], None] | None = None
    ) -> dict[str, Any]:
        """Train to the end, saving after each epoch and about every `save_every` seconds."""
        self.state.restore(self.folder)
        progress = self.state.progress
        curves.forget_after(self.folder, progress.update)
        log_every = min(100, max(5, self.planned // POINTS_ON_A_CURVE))
        saved = time.monotonic()
        while not self._finished():
            epoch, done = divmod(progress.update, self.updates_per_epoch)
            order = self.batches.epoch(self.seed, epoch)
            size = self.recipe.accumulate
            self.network.train()
            self._begin_window()
            for start in range(done * size, len(order), size):
                group = order[start : start + size]
                self.update([self.batches.load(i, self.device) for i in group])
                last = start + size >= len(order)
                if last or progress.update % log_every == 0:
                    values = self._end_window()
                    if last:
                        values["dev/loss"] = self._keep_if_best(epoch + 1)
                    curves.append_point(self.folder, progress.update, values)
                    if last or time.monotonic() - saved >= save_every:
                        self.state.save(self.folder)
                        saved = time.monotonic()
                    if last and after_epoch:
                        after_epoch(epoch + 1, values["dev/loss"])
                    self._begin_window()
        too_long = len(self.batches.pairs) - self.batches.kept
        return asdict(progress) | {"pairs": self.batches.kept, "too_long": too_long}

    def update(self, batches: list[Batch]) -> None:
        state = self.state
        state.progress.update += 1
        tokens = sum(batch.tokens for batch in batches)
        weights = self.objective.weights(state.progress.update / self.planned)
        for group in state.optimizer.param_groups:
            group["lr"] = self.recipe.rate(state.progress.update, self.planned)
        for batch in batches:
            with autocast(self.device, self.precision):
                terms = self.objective.terms(self.network, batch, self.recipe.label_smoothing)
            loss = torch.stack([weights[name] * term for name, term in terms.items()]).sum()
            state.scaler.scale(loss / tokens).backward()
            for name, term in terms.items():
                self._sums[name] = self._sums[name] + term.detach()
        if self.recipe.clip_norm is not None:
            state.scaler.unscale_(state.optimizer)
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.recipe.clip_norm)
        state.scaler.step(state.optimizer)
        state.scaler.update()
        state.optimizer.zero_grad()
        self._tokens += tokens

    @torch.no_grad()
    def dev_loss(self) -> float:
        """The unsmoothed AR loss a token: the one loss that every objective shares."""
        self.network.eval()
        loss, tokens = torch.zeros((), dtype=torch.float64, device=self.device), 0
        for indices in self.dev_batches.epoch(0, 0):
            batch = self.dev_batches.load(indices, self.device)
            with autocast(self.device, self.precision):
                loss += autoregressive_loss(self.network, batch, smoothing=0.0)
            tokens += batch.tokens
        return float(loss) / tokens

    def _finished(self) -> bool:
        progress, patience = self.state.progress, self.recipe.patience
        waited = progress.update // self.updates_per_epoch - progress.best_epoch
        return progress.update >= self.planned or (patience is not None and waited >= patience)

    def _keep_if_best(self, epoch: int) -> float:
        progress = self.state.progress
        loss = self._finite("dev", self.dev_loss())
        if progress.best_dev_loss is None or loss < progress.best_dev_loss:
            progress.best_dev_loss, progress.best_epoch = loss, epoch
            save_weights(self.folder / "checkpoint", self.network)
        return loss

    def _begin_window(self) -> None:
        self._sums: dict[str, Tensor | float] = defaultdict(float)
        self._tokens = 0
        self._began = time.monotonic()

    def _end_window(self) -> dict[str, float]:
        """Means since the last logged update. Only here does the host wait for the device."""
        progress = self.state.progress
        values = {
            f"{name}_loss": self._finite(name, float(total) / self._tokens)
            for name, total in self._sums.items()
        }
        seconds = time.monotonic() - self._began
        progress.tokens += self._tokens
        progress.seconds += seconds
        values |= self.objective.curves(progress.update / self.planned)
        values["learning_rate"] = self.recipe.rate(progress.update, self.planned)
        values["tokens_per_second"] = self._tokens / seconds
        values["progress"] = progress.update / self.planned
        return {f"train/{name}": value for name, value in values.items()}

    def _finite(self, name: str, loss: float) -> float:
        if not math.isfinite(loss):
            raise GecStudyError(
                f"Training diverged: the {name} loss is {loss} by update "
                f"{self.state.progress.update}. Lower the learning rate or lengthen the warm-up."
            )
        return loss
