"""Runs a study from its checks to its last MLflow run. Running it again continues it."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gec_study.cluster.cluster import Cluster
from gec_study.errors import GecStudyError
from gec_study.home.filesystem import explaining_full_disk
from gec_study.home.home import Home
from gec_study.home.identity import claim, identify
from gec_study.home.journal import Journal
from gec_study.home.study_code import keep_code
from gec_study.runner.preflight import check_study
from gec_study.runner.scheduler import Scheduler
from gec_study.search.jobs import ComparisonQueue, JobQueue
from gec_study.steps.locks import locked
from gec_study.study import checks
from gec_study.study.entry import Entry
from gec_study.study.study import Comparison, Study
from gec_study.tracking.source_version import SourceVersion

if TYPE_CHECKING:
    from gec_study.runner.monitor import Listener
    from gec_study.tracking.write_queue import WriteQueue

PATIENCE_WITH_MLFLOW = 60.0


class _OutOfTime(BaseException):
    """Not an Exception, so that it passes through Tune as Ctrl-C does."""


@dataclass(frozen=True)
class Ending:
    """`failures` leave the study without its answer. Failed trials do so only if all failed."""

    complete: bool
    failures: list[Entry]
    failed_trials: int = 0
    stopped_early: bool = False


def run_study(
    study: Study | Comparison,
    home: Home,
    cluster: Cluster,
    listener: "Listener",
    deadline: float | None = None,
    retry_failed: bool = False,
    source: SourceVersion | None = None,
    options: str = "",
) -> Ending:
    """`options` are those of the command line that decide what the study is."""
    from gec_study.tracking.write_queue import WriteQueue

    check_study(study, home)
    cluster.check()
    with explaining_full_disk(home.root):
        home.open()
        with _only_driver(study, home):
            owner = identify(journal := home.journal(study.name), home)
            queue = _prepare(study, home, journal, cluster, listener, retry_failed)
            keep_code(study.first_function, options, journal)
            source = source or SourceVersion.of_function(study.first_function)
            writes = WriteQueue(home, study.name, owner, listener.warn, source)
            complete = _work_through(
                queue, study, home, journal, writes, cluster, listener, deadline
            )
    return Ending(complete, _fatal(queue), queue.failed_trials, queue.stopped_early)


def _prepare(
    study: Study | Comparison,
    home: Home,
    journal: Journal,
    cluster: Cluster,
    listener: "Listener",
    retry_failed: bool,
) -> JobQueue:
    samples = checks.sample_entries(study)
    steps = checks.steps_with_tests(study, samples)
    cluster.check_nodes(home, steps, listener.say, listener.warn)
    for overlap in checks.overlaps(steps):
        listener.warn(overlap)
    for step in checks.preparation(steps):
        if not home.store.has(step):
            listener.say(step.label)
            home.store.build(step)
    if not study.search:
        journal.begin(study, home.store)
        return ComparisonQueue(study, home.store)
    from gec_study.search.optuna_study import Search
    from gec_study.search.search_queue import SearchQueue
    from gec_study.search.steering import begin_launch

    search = Search(study.search, home, retry_failed)
    claim(search.stored, study.name, journal, home)
    journal.begin(study, home.store, len(search.trials))
    begin_launch(study.search, search.stored, home)
    if search.budget != study.search.budget:
        count = f"{search.budget} trials" if search.budget else "no more trials"
        listener.say(f"A command has set this search to {count}.")
    search.look(at_once=True)
    return SearchQueue(study.search, home, search, journal)


def _work_through(
    queue: JobQueue,
    study: Study | Comparison,
    home: Home,
    journal: Journal,
    writes: "WriteQueue",
    cluster: Cluster,
    listener: "Listener",
    deadline: float | None,
) -> bool:
    from gec_study.runner.monitor import Monitor
    from gec_study.tracking.compute import compute_facts
    from gec_study.tracking.datasets import dataset_facts
    from gec_study.tracking.records import study_record

    monitor = Monitor(study, queue, journal, writes, listener)

    def watch(scheduler: Scheduler) -> None:
        monitor(scheduler)
        if deadline is not None and time.monotonic() > deadline and queue.unfinished:
            raise _OutOfTime

    try:
        Scheduler(queue, cluster, home.study_folder(study.name) / "tune", watch).run()
    except _OutOfTime:
        cluster.stop()
        try:
            writes.close(patience=0)
        except GecStudyError as error:
            listener.warn(str(error))
        return False
    except BaseException:
        # Runs are marked first, because Slurm and Kubernetes follow SIGTERM with SIGKILL.
        writes.hurry()
        cluster.stop()
        raise
    finally:
        monitor.close()
    outcome = (
        queue.outcome() | dataset_facts(study, home.store) | compute_facts(journal, home.store)
    )
    writes.send(study_record(study, "FAILED" if _fatal(queue) else "FINISHED", outcome))
    writes.close(PATIENCE_WITH_MLFLOW)
    return True


def _fatal(queue: JobQueue) -> list[Entry]:
    failed = [entry for entry in queue.entries.values() if entry.state == "failed"]
    trials = [entry for entry in queue.entries.values() if entry.role == "trial"]
    all_failed = all(entry.state == "failed" for entry in trials)
    return [entry for entry in failed if entry.role != "trial" or all_failed]


@contextmanager
def _only_driver(study: Study | Comparison, home: Home) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(home.driver_lock(study.name), wait=False))
        except BlockingIOError:
            raise GecStudyError(
                f"Another process is running {study.name} in {home.root}. Wait for it, or pass "
                "--name to run a second study beside it."
            ) from None
        yield
