"""A search from its first trial to an honest winner."""

import json
from collections.abc import Iterator

from optuna.trial import FrozenTrial, TrialState

from gec_study.errors import GecStudyError
from gec_study.home.definition import Definition
from gec_study.search.jobs import JobQueue
from gec_study.search.optuna_study import Search
from gec_study.search.pruning import PruneCheck, Pruning
from gec_study.steps.store import Store
from gec_study.study.entry import Entry
from gec_study.study.evaluation import evaluate_winner
from gec_study.study.study import Study


class SearchQueue(JobQueue):
    def __init__(self, study: Study, store: Store, search: Search, definition: Definition) -> None:
        super().__init__(store)
        self._study, self._search, self._definition = study, search, definition
        self._pruning = Pruning(study, store, definition.folder)
        self._numbers: dict[str, int] = {}
        self._finalists: list[Entry] = []
        self._winner: Entry | None = None
        self._ending = self._end_search()
        for trial in search.trials:
            self._add_trial(trial)

    def outcome(self) -> dict[str, str]:
        return {
            "finalists": json.dumps([entry.name for entry in self._finalists]),
            "winner": self._winner.name if self._winner else "",
            "tested_winners": json.dumps(self._definition.tested_winners),
        }

    @property
    def trouble(self) -> str:
        return self._search.stored.trouble

    def prune_check(self, entry: Entry) -> PruneCheck | None:
        return self._pruning.prune_check(entry)

    def _extend(self, slots: int) -> bool:
        # A trial that began before it was stored could be another point after a crash.
        if not self._search.stored.catch_up():
            return False
        if len(trials := self._search.trials) > len(self._numbers):
            self._add_trial(trials[len(self._numbers)])
            return True
        if len(self._numbers) >= self._study.budget:
            return not self._jobs and next(self._ending, False)
        # Asking late lets the sampler learn from every trial that has ended.
        if len(self.jobs()) >= slots:
            return False
        self._search.ask()
        return True

    def _add_trial(self, trial: FrozenTrial) -> None:
        name, point = f"trial {trial.number}", self._search.point(trial)
        self._numbers[name] = trial.number
        try:
            entry, baseline = (
                self._study.trial_entry(name, point),
                self._study.baseline_entry(point),
            )
        except GecStudyError as error:
            entry, baseline = Entry(name, "trial", point), None
            if trial.state == TrialState.RUNNING:
                self._search.stop(trial.number, TrialState.FAIL, str(error))
            entry.state, entry.failure = "failed", str(error)
        if trial.state == TrialState.FAIL:
            entry.state, entry.failure = "failed", self._search.reason(trial)
        elif trial.state == TrialState.PRUNED:
            entry.state, entry.failure, entry.pruned = "pruned", "", self._search.reason(trial)
        if baseline is not None:
            entry.baseline = self._once(baseline).name
        self._add(entry)

    def _once(self, entry: Entry) -> Entry:
        if entry.name not in self.entries:
            self._add(entry)
        return self.entries[entry.name]

    def _close(self, entry: Entry) -> None:
        super()._close(entry)
        if entry.role != "trial":
            return
        number = self._numbers[entry.name]
        if entry.state == "finished":
            self._search.tell(number, self.value(entry))
            self._pruning.count_in(entry)
        elif entry.state == "pruned":
            self._search.stop(number, TrialState.PRUNED, entry.pruned)
        else:
            self._search.stop(number, TrialState.FAIL, entry.failure)

    def _end_search(self) -> Iterator[bool]:
        """Each yield waits until all that was added has finished or failed."""
        ranked = self._best_first([e for e in self.entries.values() if e.role == "trial"])
        if best := self._study.finalists_of(ranked):
            self._finalists = [self._repeat(entry) for entry in best]
            yield True
            ranked = self._best_first(self._finalists)
        if ranked:
            self._winner = ranked[0]
            if self._study.tests:
                self._definition.note_tested(self._winner.origin or self._winner.name)
            for entry in (self._winner, self.entries.get(self._winner.baseline)):
                if entry is not None and entry.state == "finished":
                    self._test(entry)
            yield True

    def _best_first(self, entries: list[Entry]) -> list[Entry]:
        """Finished entries, without those that repeat a point."""
        distinct: dict[str, Entry] = {}
        for entry in entries:
            if entry.state == "finished":
                distinct.setdefault(next(iter(entry.runs.values())).dev.key, entry)
        return sorted(distinct.values(), key=self.value, reverse=True)

    def _repeat(self, trial: Entry) -> Entry:
        finalist = self._study.repeated(trial)
        if trial.baseline:
            finalist.baseline = self._once(self._study.repeated(self.entries[trial.baseline])).name
        return self._once(finalist)

    def _test(self, entry: Entry) -> None:
        for run in entry.runs.values():
            run.steps = evaluate_winner(run.dev, self._study.tests, self._study.pseudo_sample).steps
        entry.state = "open"
        self._add(entry)
