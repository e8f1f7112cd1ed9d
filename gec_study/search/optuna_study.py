"""Optuna's side of a study: which trials exist, and which point comes next."""

import warnings

import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from gec_study.home.home import Home
from gec_study.search.stored_trials import StoredTrials
from gec_study.study.space import Dimension, Float, Int, Point
from gec_study.study.study import Study

FAILURE = "failure"
REASONS = {TrialState.FAIL: FAILURE, TrialState.PRUNED: "pruning"}


class Search:
    """Samples in memory and stores each trial in one write, so a crash never leaves half of one."""

    def __init__(self, study: Study, home: Home) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._study = study
        self._distributions = {name: _distribution(each) for name, each in study.space.items()}
        self.stored = StoredTrials(study.name, home)
        self._in_memory = optuna.create_study(direction="maximize")
        self._in_memory.add_trials(self.stored.trials)
        tried = [trial.params for trial in self.trials]
        self._fixed = [point for point in study.fixed_points() if point not in tried]

    @property
    def trials(self) -> list[FrozenTrial]:
        return self._in_memory.get_trials(deepcopy=False)

    def point(self, trial: FrozenTrial) -> Point:
        """Its parameters in the space's order, and in the types that the storage gives back."""
        return {
            name: each.to_external_repr(each.to_internal_repr(trial.params[name]))
            for name, each in self._distributions.items()
        }

    def ask(self) -> FrozenTrial:
        if self._fixed:
            self._in_memory.enqueue_trial(self._fixed.pop(0))
        # A sampler seeded once would repeat its first points after a restart.
        self._in_memory.sampler = self._sampler(seed=len(self.trials))
        point = self._in_memory.ask(self._distributions).params
        trial = optuna.trial.create_trial(
            state=TrialState.RUNNING, params=point, distributions=self._distributions
        )
        self.stored.add(self.trials[-1].number, trial)
        return self.trials[-1]

    def tell(self, number: int, value: float) -> None:
        self._end(number, value, TrialState.COMPLETE)

    def stop(self, number: int, state: TrialState, reason: str) -> None:
        """End a trial without a value, as failed or as pruned."""
        # The reason goes first, so that no trial is ever seen to have stopped without one.
        self.stored.note(f"{REASONS[state]} of trial {number}", reason)
        self._end(number, None, state)

    def reason(self, trial: FrozenTrial) -> str:
        """Why a trial had stopped before this search was opened."""
        return self.stored.notes.get(f"{REASONS[trial.state]} of trial {trial.number}", "unknown")

    def _end(self, number: int, value: float | None, state: TrialState) -> None:
        if not self.trials[number].state.is_finished():
            self._in_memory.tell(number, value, state)
            self.stored.end(number, value, state)

    def _sampler(self, seed: int) -> optuna.samplers.BaseSampler:
        if self._study.sampler != "tpe":
            return optuna.samplers.RandomSampler(seed)
        # Optuna's ten random points first would be the whole of a small study.
        random_first = min(10, max(3, self._study.budget // 3))
        with warnings.catch_warnings(
            action="ignore", category=optuna.exceptions.ExperimentalWarning
        ):
            return optuna.samplers.TPESampler(
                seed=seed, n_startup_trials=random_first, constant_liar=True
            )


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Float):
        return optuna.distributions.FloatDistribution(dimension.low, dimension.high, dimension.log)
    if isinstance(dimension, Int):
        return optuna.distributions.IntDistribution(dimension.low, dimension.high)
    return optuna.distributions.CategoricalDistribution(dimension.values)
