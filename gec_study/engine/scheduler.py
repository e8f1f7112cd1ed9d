"""Turns an agenda's jobs into Ray Tune trials, once the steps that they share are built."""

import time
from collections.abc import Callable
from pathlib import Path

from gec_study.engine.agenda import Agenda, Job
from gec_study.engine.cluster import Cluster
from gec_study.engine.shared_steps import SharedSteps
from gec_study.engine.worker import Order

TICK = 0.5


class Scheduler:
    def __init__(
        self, agenda: Agenda, cluster: Cluster, scratch: Path, watch: Callable[["Scheduler"], None]
    ) -> None:
        self.agenda, self.cluster, self.scratch = agenda, cluster, scratch
        self.shared = SharedSteps(agenda.store, cluster)
        self.running: dict[str, Job] = {}
        self._watch = watch
        self._ticked = 0.0

    def run(self) -> None:
        self.tick()
        while self.agenda.jobs():
            if self._ready_job() and len(self.shared.running) < self.cluster.slots:
                self.cluster.start()
                from gec_study.engine.tuner import run_tuner

                run_tuner(self)
            else:
                self.shared.collect(timeout=TICK)
            self.tick()

    def tick(self) -> None:
        self.shared.collect()
        for job in self.agenda.jobs():
            for step in job.shared:
                if step.key in self.shared.failures:
                    self.agenda.fail(job.entry, self.shared.failures[step.key])
        self.agenda.advance(self.cluster.slots)
        self.shared.launch({s.key: s for job in self.agenda.jobs() for s in job.shared}.values())
        self._watch(self)
        self._ticked = time.monotonic()

    def tick_if_due(self) -> None:
        if time.monotonic() - self._ticked >= TICK:
            self.tick()

    def release(self, trial_id: str) -> Order | None:
        """The next job for Tune, if one is ready and a worker is free."""
        if len(self.running) >= self.cluster.slots or (job := self._ready_job()) is None:
            return None
        self.running[trial_id] = job
        cluster = self.cluster
        return Order(job.own, self.agenda.store, cluster.device, cluster.cpus, cluster.processes)

    def finish(self, trial_id: str, failure: str) -> None:
        job = self.running.pop(trial_id)
        if failure:
            self.agenda.fail(job.entry, failure)
        self.tick()

    def tuner_should_end(self) -> bool:
        """An idle Tune worker keeps its GPU, so Tune gives way when only shared steps can run."""
        if self._ready_job():
            return False
        return bool(self.shared.running) or not (self.agenda.jobs() and self.running)

    def _ready_job(self) -> Job | None:
        has = self.agenda.store.has
        # A step stays taken until it is built, so two jobs with one corrector train it once.
        busy = list(self.running.values())
        taken = {step.key for job in busy for step in job.own if not has(step)}
        for job in self.agenda.jobs():
            free = job not in busy and not any(step.key in taken for step in job.own)
            if free and all(map(has, job.shared)):
                return job
        return None
