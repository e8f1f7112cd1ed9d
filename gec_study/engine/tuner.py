"""One Ray Tune run over a scheduler's jobs.

Tune's snapshots lag Optuna and cannot be extended, so a Tuner is never restored: each is new, and
what must last is in Optuna and the step store.
"""

import logging
import os
import shutil
from typing import TYPE_CHECKING, Any

from ray import tune
from ray.tune.search import Searcher

from gec_study.engine.shared_steps import RETRIES
from gec_study.engine.worker import failure_of, tune_trial

if TYPE_CHECKING:
    from gec_study.engine.scheduler import Scheduler

# Tune keeps and snapshots every trial that it has run, so a long study takes several Tuners.
TRIALS_A_TUNER = 200


class JobSearcher(Searcher):
    def __init__(self, scheduler: "Scheduler") -> None:
        super().__init__()
        self._scheduler = scheduler

    def suggest(self, trial_id: str) -> Any:
        if order := self._scheduler.release(trial_id):
            return {"order": order}
        return Searcher.FINISHED if self._scheduler.tuner_should_end() else None

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        died = f"Its worker died {RETRIES + 1} times. It may have run out of memory."
        self._scheduler.finish(trial_id, died if error else failure_of(result))

    def save(self, checkpoint_path: str) -> None:
        open(checkpoint_path, "wb").close()  # noqa: PTH123

    def __getstate__(self) -> dict[str, Any]:
        return {}


class Ticker(tune.Callback):
    def __init__(self, scheduler: "Scheduler") -> None:
        self._scheduler = scheduler

    def on_step_end(self, iteration: int, trials: Any, **info: Any) -> None:
        self._scheduler.tick_if_due()

    def __getstate__(self) -> dict[str, Any]:
        return {}


def run_tuner(scheduler: "Scheduler") -> None:
    cluster = scheduler.cluster
    os.environ.update(
        TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1",
        TUNE_DISABLE_SIGINT_HANDLER="1",
        TUNE_MAX_PENDING_TRIALS_PG=str(cluster.slots),
        RAY_AIR_NEW_OUTPUT="0",
    )
    logging.getLogger("ray").setLevel(logging.CRITICAL)
    shutil.rmtree(scheduler.scratch, ignore_errors=True)
    try:
        tune.Tuner(
            tune.with_resources(tune_trial, {"cpu": cluster.cpus, "gpu": cluster.gpus}),
            tune_config=tune.TuneConfig(
                search_alg=JobSearcher(scheduler),
                num_samples=TRIALS_A_TUNER,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                storage_path=str(scheduler.scratch),
                callbacks=[Ticker(scheduler)],
                failure_config=tune.FailureConfig(max_failures=RETRIES),
                verbose=0,
            ),
        ).fit()
    finally:
        shutil.rmtree(scheduler.scratch, ignore_errors=True)
