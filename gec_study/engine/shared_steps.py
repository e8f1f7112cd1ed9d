"""Builds the steps that trials share, each once, as Ray tasks."""

from collections.abc import Iterable
from typing import Any

from gec_study.engine.cluster import Cluster
from gec_study.engine.worker import Order, carry_out, failure_of
from gec_study.steps.step import Step
from gec_study.steps.store import Store

RETRIES = 3


class SharedSteps:
    def __init__(self, store: Store, cluster: Cluster) -> None:
        self._store, self._cluster = store, cluster
        self._tasks: dict[Any, Step] = {}
        self._launched: set[str] = set()
        self.failures: dict[str, str] = {}

    @property
    def running(self) -> list[Step]:
        return list(self._tasks.values())

    def launch(self, steps: Iterable[Step]) -> None:
        """Start those whose dependencies are built: no task holds a worker while it waits."""
        has, cluster = self._store.has, self._cluster
        for step in steps:
            if step.key in self._launched or has(step) or not all(map(has, step.dependencies())):
                continue
            cluster.start()
            import ray

            task = ray.remote(carry_out).options(
                name=step.key,
                num_cpus=cluster.cpus,
                num_gpus=cluster.gpus if step.uses_gpu else 0,
                max_retries=RETRIES,
            )
            self._tasks[task.remote(Order([step], self._store, cluster.device, cluster.cpus))] = (
                step
            )
            self._launched.add(step.key)

    def collect(self, timeout: float = 0) -> None:
        if not self._tasks:
            return
        import ray

        ray.wait(list(self._tasks), timeout=timeout)
        for task in ray.wait(list(self._tasks), num_returns=len(self._tasks), timeout=0)[0]:
            step = self._tasks.pop(task)
            try:
                failure = failure_of(ray.get(task))
            except ray.exceptions.RayError as error:
                failure = f"Its worker died {RETRIES + 1} times: {error}"
            if failure:
                self.failures[step.key] = f"Could not {step.label}. {failure}"
