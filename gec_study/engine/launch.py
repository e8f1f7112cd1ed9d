"""Runs a study from its checks to its last MLflow run. Running it again continues it."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gec_study.engine import preflight
from gec_study.engine.agenda import Agenda, ComparisonAgenda
from gec_study.engine.cluster import Cluster
from gec_study.engine.definition import Definition
from gec_study.engine.home import Home
from gec_study.engine.scheduler import Scheduler
from gec_study.errors import GecStudyError
from gec_study.steps.locks import locked
from gec_study.study.entry import Entry
from gec_study.study.study import Comparison, Study

if TYPE_CHECKING:
    from gec_study.engine.watcher import Listener

PATIENCE_WITH_MLFLOW = 60.0


class _OutOfTime(BaseException):
    """Not an Exception, so that it passes through Tune as Ctrl-C does."""


@dataclass(frozen=True)
class Ending:
    """`failures` are those that leave the study without its answer; a lost trial is none."""

    complete: bool
    failures: list[Entry]


def check_study(study: Study | Comparison, home: Home) -> None:
    samples = preflight.sample_entries(study)
    preflight.check(preflight.steps_with_tests(study, samples))
    Definition(home.study_folder(study.name)).refuse_changes(study, samples)


def run_study(
    study: Study | Comparison,
    home: Home,
    cluster: Cluster,
    listener: "Listener",
    deadline: float | None = None,
) -> Ending:
    check_study(study, home)
    cluster.check()
    home.open()
    with _only_driver(study, home):
        agenda = _prepare(study, home, cluster, listener)
        complete = _work_through(agenda, study, home, cluster, listener, deadline)
    return Ending(complete, _fatal(agenda))


def _prepare(
    study: Study | Comparison, home: Home, cluster: Cluster, listener: "Listener"
) -> Agenda:
    samples = preflight.sample_entries(study)
    steps = preflight.steps_with_tests(study, samples)
    cluster.check_nodes(home, steps, listener)
    for overlap in preflight.overlaps(steps):
        listener.warn(overlap)
    for step in preflight.preparation(steps):
        if not home.store.has(step):
            listener.say(step.label)
            home.store.build(step)
    definition = Definition(home.study_folder(study.name))
    definition.save(study, samples)
    if isinstance(study, Comparison):
        return ComparisonAgenda(study, home.store)
    from gec_study.engine.search import Search
    from gec_study.engine.search_agenda import SearchAgenda

    return SearchAgenda(study, home.store, Search(study, home), definition)


def _work_through(
    agenda: Agenda,
    study: Study | Comparison,
    home: Home,
    cluster: Cluster,
    listener: "Listener",
    deadline: float | None,
) -> bool:
    from gec_study.engine.courier import Courier
    from gec_study.engine.records import study_record
    from gec_study.engine.watcher import Watcher

    courier = Courier(home, study.name, listener.warn)
    watcher = Watcher(study, home.store, courier, listener)

    def watch(scheduler: Scheduler) -> None:
        watcher(scheduler)
        if deadline is not None and time.monotonic() > deadline and agenda.jobs():
            raise _OutOfTime

    try:
        Scheduler(agenda, cluster, home.study_folder(study.name) / "tune", watch).run()
    except BaseException as stop:
        cluster.stop()
        with suppress(GecStudyError):
            courier.close("KILLED", patience=0)
        if isinstance(stop, _OutOfTime):
            return False
        raise
    finally:
        listener.working({})
    status = "FAILED" if _fatal(agenda) else "FINISHED"
    courier.send(study_record(study, status, agenda.outcome()))
    courier.close("KILLED", PATIENCE_WITH_MLFLOW)
    return True


def _fatal(agenda: Agenda) -> list[Entry]:
    failed = [entry for entry in agenda.entries.values() if entry.state == "failed"]
    trials = [entry for entry in agenda.entries.values() if entry.role == "trial"]
    all_lost = all(entry.state == "failed" for entry in trials)
    return [entry for entry in failed if entry.role != "trial" or all_lost]


@contextmanager
def _only_driver(study: Study | Comparison, home: Home) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(home.study_folder(study.name) / "driver.lock", wait=False))
        except BlockingIOError:
            raise GecStudyError(
                f"Another process is running {study.name} in {home.root}. Wait for it, or pass "
                "--name to run a second study beside it."
            ) from None
        yield
