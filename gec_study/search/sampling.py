"""Chooses points with an Optuna study in memory, which sees every trial in the present space."""

import copy
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from gec_study.errors import GecStudyError
from gec_study.search.stored_trials import set_constraints
from gec_study.study.optuna_objects import as_distribution, covering
from gec_study.study.space import Point, on_steps
from gec_study.study.study import Study

# A user attribute, for a point that is not just the trial's parameters.
POINT = "point"


class PointSampler:
    def __init__(self, study: Study) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._study = study
        self._distributions = {n: as_distribution(each) for n, each in study.dimensions.items()}
        self._own_sampler = not isinstance(study.sampler, str) and not study.grid
        sampler = study.sampler if self._own_sampler else None
        self._memory = optuna.create_study(directions=study.criteria.directions, sampler=sampler)
        # Some samplers call it after their last point, and it raises outside `optimize`.
        self._memory.stop = lambda: None  # type: ignore[method-assign]
        self._tried: list[Point] = []
        self._count = self._repeats_to_skip = 0

    def add(self, trial: FrozenTrial, params: Point) -> int:
        """For a trial that was not chosen here. Gives its number in memory."""
        dimensions, seen = self._study.dimensions, copy.deepcopy(trial)
        seen.params = {n: value for n, value in params.items() if value in dimensions.get(n, ())}
        seen.distributions = {name: self._distribution_for(trial, name) for name in seen.params}
        self._memory.add_trial(seen)
        self._tried.append(trial.params)
        self._repeats_to_skip += self._own_sampler
        self._count += 1
        return self._count - 1

    def choose(self, fixed: Point | None, seed: int) -> FrozenTrial:
        """A running trial under its number in memory. What `fixed` leaves open is sampled."""
        trial = self._ask(fixed, seed)
        # After a restart, a user's seeded sampler first repeats its points.
        while fixed is None and self._repeats_to_skip and trial.params in self._tried:
            self._repeats_to_skip -= 1
            self.end(trial.number, TrialState.FAIL)
            trial = self._ask(None, seed)
        self._repeats_to_skip *= fixed is not None
        return trial

    def end(
        self,
        number: int,
        state: TrialState,
        values: Sequence[float] | None = None,
        violations: Mapping[str, float] | None = None,
    ) -> None:
        if violations:
            set_constraints(optuna.Trial(self._memory, number), violations)
        self._memory.tell(number, values, state, skip_if_finished=True)

    def _distribution_for(
        self, trial: FrozenTrial, name: str
    ) -> optuna.distributions.BaseDistribution:
        """In a function, a range may depend on the branch. Only choices must all be alike."""
        own = trial.distributions.get(name)
        keeps_own = callable(self._study.space) and hasattr(own, "low")
        return own if own and keeps_own else self._distributions[name]

    def _ask(self, fixed: Point | None, seed: int) -> FrozenTrial:
        if fixed is not None:
            self._memory.enqueue_trial(fixed)
        if not self._own_sampler:
            # A sampler seeded once would repeat its first points after a restart.
            self._memory.sampler = self._sampler(seed)
        self._count += 1
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Fixed parameter")
                point = self._study.search_space.suggest(asked := self._memory.ask())
            if unused := sorted((fixed or {}).keys() - asked.params.keys()):
                raise GecStudyError(f"The space does not ask for {unused[0]} at this point.")
        except Exception as error:
            with suppress(KeyError, ValueError):
                self.end(self._count - 1, TrialState.FAIL)
            if isinstance(error, GecStudyError):
                raise
            raise GecStudyError(
                f"The sampler {self._study.sampler_name} could not choose a point: {error}"
            ) from error
        params = on_steps(asked.params, self._study.dimensions)
        in_memory = self._memory.get_trials(deepcopy=False)[asked.number]
        trial = optuna.trial.create_trial(
            state=TrialState.RUNNING,
            params=params,
            distributions={n: _holding(params[n], d) for n, d in asked.distributions.items()},
            user_attrs=asked.user_attrs | ({POINT: point} if callable(self._study.space) else {}),
            # Evolutionary samplers keep their generations there.
            system_attrs=dict(in_memory.system_attrs) if self._own_sampler else None,
        )
        trial.number = asked.number
        return trial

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


def _holding(value: Any, distribution: Any) -> Any:
    """A queued number may lie outside its range, or between its steps."""
    if distribution._contains(distribution.to_internal_repr(value)):
        return distribution
    return covering(type(distribution)(value, value, log=distribution.log), distribution)
