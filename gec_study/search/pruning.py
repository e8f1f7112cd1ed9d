"""Stops a trial whose dev loss lags behind the finished trials'.

The driver lists the finished trials' losses in a file, and the worker asks Optuna's pruner after
each epoch. So nothing is forgotten in a restart, and a trial never waits for the driver.
"""

import json
import math
from dataclasses import dataclass
from pathlib import Path

from gec_study.corpora.lines import write_text
from gec_study.errors import GecStudyError
from gec_study.steps.store import Store
from gec_study.steps.train import Train
from gec_study.study.entry import Entry
from gec_study.study.study import Study
from gec_study.training.curves import epoch_dev_losses, share_done

FEWEST_FINISHED = 3


class Pruned(Exception):
    """Raised inside a training, which stops ready to resume."""


@dataclass(frozen=True)
class PruneCheck:
    """A training's `after_epoch`. All seeds of a trial go by the first's losses, and so agree."""

    folder: Path
    others: Path
    first_epoch: int

    def __call__(self, epoch: int, dev_loss: float) -> None:
        losses = epoch_dev_losses(self.folder)
        if len(losses) < self.first_epoch or share_done(self.folder) == 1:
            return
        others = [each for each in json.loads(self.others.read_bytes()) if len(each) >= len(losses)]
        if _lags(losses, others):
            raise Pruned(
                f"After epoch {len(losses)} its best dev loss, {min(losses):.4g}, was above the "
                f"median of {len(others)} finished trials."
            )


class Pruning:
    def __init__(self, study: Study, store: Store, folder: Path) -> None:
        self._study, self._store, self._file = study, store, folder / "dev-losses.json"
        self._finished: dict[str, list[float]] = {}
        if study.prune_after is not None:
            self._write()

    def count_in(self, trial: Entry) -> None:
        if self._study.prune_after is not None:
            model = _first_model(trial)
            self._finished[model.key] = epoch_dev_losses(self._store.path(model))
            self._write()

    def prune_check(self, entry: Entry) -> PruneCheck | None:
        """Baselines, finalists and the points that were asked for by name always finish."""
        first = self._study.prune_after
        if first is None or entry.role != "trial" or entry.params in self._study.always_try:
            return None
        model = _first_model(entry)
        return PruneCheck(self._store.partial_path(model), self._file, first)

    def _write(self) -> None:
        write_text(self._file, json.dumps(list(self._finished.values())))


def check_pruning(study: Study, samples: list[Entry]) -> None:
    if study.prune_after is None:
        return
    models = [_first_model(entry) for entry in samples if entry.role == "trial"]
    if len({(m.vocabulary.key, m.dev.identity(), m.recipe.max_length) for m in models}) > 1:
        raise GecStudyError(
            f"The trials of {study.name} differ in their vocabulary, dev set or max_length, so "
            "their dev losses cannot be compared. Leave prune_after out."
        )
    if study.prune_after >= (epochs := max(model.recipe.epochs or math.inf for model in models)):
        raise GecStudyError(
            f"The trials of {study.name} end with epoch {epochs}, so none could be pruned after "
            f"epoch {study.prune_after}. Lower prune_after, or leave it out."
        )


def _first_model(entry: Entry) -> Train:
    return next(iter(entry.runs.values())).dev.output.members[0]


def _lags(losses: list[float], others: list[list[float]]) -> bool:
    import optuna
    from optuna.trial import TrialState, create_trial

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study, epoch = optuna.create_study(direction="minimize"), len(losses)
    study.add_trials(
        create_trial(value=min(each), intermediate_values={epoch: min(each[:epoch])})
        for each in others
    )
    trial = create_trial(state=TrialState.RUNNING, intermediate_values={epoch: min(losses)})
    return optuna.pruners.MedianPruner(FEWEST_FINISHED).prune(study, trial)
