"""Optuna's side of a study: which trials exist, and which point comes next."""

import copy
import time
from collections.abc import Mapping, Sequence
from uuid import uuid4

from optuna.trial import FrozenTrial, TrialState

from gec_study.errors import GecStudyError
from gec_study.home.home import Home
from gec_study.search import steering
from gec_study.search.sampling import POINT, PointSampler
from gec_study.search.space_changes import values_before
from gec_study.search.stored_trials import TOKEN, StoredTrials
from gec_study.study.space import Point, show
from gec_study.study.study import Study
from gec_study.study.trial_errors import failure_text

RETRY_OF = "retry_of"
SECONDS_BETWEEN_LOOKS = 1.0


class Search:
    """Samples in memory and stores each trial in one write, so a crash never leaves half of one.

    `trials` follow the database, to which others may add. Optuna cannot reopen a failed trial, so
    `retry_failed` repeats its point under a new number.
    """

    def __init__(self, study: Study, home: Home, retry_failed: bool = False) -> None:
        self._study, self._sampling = study, PointSampler(study)
        self.stored = StoredTrials(study.name, home, study.criteria)
        self._before = values_before(study, home, self.stored.trials)
        self.trials: list[FrozenTrial] = []
        # The numbers of trials that somebody else has ended since they were first seen.
        self.ended_outside: list[int] = []
        self._in_memory: dict[int, int] = {}
        self._unstored: dict[str, FrozenTrial] = {}
        self._looked = time.monotonic()
        self._fixed = study.fixed_points()
        self._fixed_in_all, self._counted = len(self._fixed), 0
        # The number of each trial that was retried, and that of its retry.
        self.retries: dict[int, int] = {}
        self._take_stored()
        failed = (t for t in self.trials if retry_failed and t.state == TrialState.FAIL)
        self.to_retry = [
            t.number for t in failed if t.number not in self.retries and self._can_repeat(t)
        ]

    @property
    def budget(self) -> int:
        return steering.budget_of(self._study, self.stored)

    @property
    def points_left(self) -> list[Point]:
        """The fixed ones that it will still try. Those of `always_try` need no room."""
        named = sum(point in self._fixed for point in self._study.named_points())
        return self._fixed[: max(named, self.room) if self.budget else 0]

    @property
    def room(self) -> int:
        """How many more trials it will choose. Retries and queued points come on top."""
        if self._study.grid and self.budget >= self._fixed_in_all:
            return len(self._fixed)  # whatever an earlier grid has tried
        return max(self.budget - self._counted - len(self._unstored), 0)

    @property
    def has_more(self) -> bool:
        return bool(self.to_retry or self.room or self.points_left)

    def point(self, trial: FrozenTrial) -> Point:
        """What its trial function gets, in the space's order."""
        if POINT in trial.user_attrs:
            return dict(trial.user_attrs[POINT])
        found = self._before | trial.params if trial.params else {}
        return {name: found[name] for name in self._study.dimensions if name in found} | found

    def ask(self) -> FrozenTrial:
        """It joins `trials` once it is stored."""
        notes, fixed = {}, None
        if self.to_retry:
            notes[RETRY_OF] = failed = self.to_retry.pop(0)
            fixed = self._before | self.trials[failed].params
        elif self.points_left:
            fixed = self._fixed.pop(0)
        trial = self._sampling.choose(fixed, seed=len(self.trials))
        trial.user_attrs |= notes
        trial.system_attrs[TOKEN] = token = uuid4().hex
        self._unstored[token] = trial
        self.stored.add(copy.deepcopy(trial))
        self.look(at_once=True)
        return trial

    def look(self, at_once: bool = False) -> bool:
        """Takes in what the database has gained. False while it cannot be reached."""
        is_due = time.monotonic() - self._looked >= SECONDS_BETWEEN_LOOKS
        if not (at_once or is_due or self._unstored):
            return self.stored.catch_up()
        if reached := self.stored.read():
            self._looked = time.monotonic()
            self._take_stored()
        return reached

    def start(self, number: int) -> None:
        """Runs a waiting trial. It fails if the space cannot make a point of its values."""
        trial = self.trials[number]
        asked = steering.queued_point(trial) | trial.params
        try:
            chosen = self._sampling.choose(self._study.search_space.usable(asked), seed=number)
        except GecStudyError as error:
            self.stop(
                number, TrialState.FAIL, f"It was queued as {show(asked)}. {failure_text(error)}"
            )
            return
        self._in_memory[number] = chosen.number
        chosen.user_attrs[steering.QUEUED] = True
        trial.params, trial.distributions = chosen.params, chosen.distributions
        trial.state, trial.user_attrs = chosen.state, trial.user_attrs | chosen.user_attrs
        self._fixed = [point for point in self._fixed if point != trial.params]
        self.stored.start(number, chosen)

    def tell(self, number: int, score: float, values: Mapping[str, float] | None = None) -> None:
        """`values` are those that the study's criteria name."""
        criteria, given = self._study.criteria, values or {}
        told = [given[name] for name in criteria.objectives] or [score]
        if self._end(number, TrialState.COMPLETE, told, criteria.violations(given)):
            self.stored.complete(number, told, criteria.violations(given))

    def stop(self, number: int, state: TrialState, reason: str) -> None:
        """End a trial without a value, as failed or as pruned."""
        if self._end(number, state):
            self.stored.stop(number, state, reason)

    def _end(
        self,
        number: int,
        state: TrialState,
        values: Sequence[float] | None = None,
        violations: Mapping[str, float] | None = None,
    ) -> bool:
        """False if it had ended before."""
        if (trial := self.trials[number]).state.is_finished():
            return False
        trial.state, trial.values = state, values and list(values)
        if number in self._in_memory:
            self._sampling.end(self._in_memory[number], state, values, violations)
        return True

    def _take_stored(self) -> None:
        for own, stored in zip(self.trials, self.stored.trials, strict=False):
            if stored.state in (TrialState.PRUNED, TrialState.FAIL) and self._end(
                own.number, stored.state
            ):
                self.ended_outside.append(own.number)
        for stored in self.stored.trials[len(self.trials) :]:
            if trial := self._unstored.pop(stored.system_attrs.get(TOKEN, ""), None):
                self._in_memory[stored.number], trial.number = trial.number, stored.number
            else:
                trial = copy.deepcopy(stored)
                if trial.params and trial.state != TrialState.WAITING:
                    params = self._before | trial.params
                    self._in_memory[trial.number] = self._sampling.add(trial, params)
                    self._fixed = [point for point in self._fixed if point != params]
            if RETRY_OF in trial.user_attrs:
                self.retries[trial.user_attrs[RETRY_OF]] = trial.number
            self._counted += not (RETRY_OF in trial.user_attrs or steering.is_queued(trial))
            self.trials.append(trial)

    def _can_repeat(self, trial: FrozenTrial) -> bool:
        """Not if it never had a point, or the space has lost one of its choices or dimensions."""
        try:
            return bool(self._study.search_space.usable(trial.params))
        except GecStudyError:
            return False
