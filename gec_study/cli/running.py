"""Runs studies in a terminal: progress while they work, results when they end."""

import os
import re
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gec_study.cli.progress import ProgressDisplay
from gec_study.cluster.cluster import Cluster, Resources
from gec_study.errors import GecStudyError
from gec_study.home.home import DEFAULT, Home
from gec_study.home.servers import NotTracked
from gec_study.runner.launch import run_study
from gec_study.runner.preflight import check_study
from gec_study.study.study import Comparison, Study
from gec_study.study.trial_errors import failure_reason
from gec_study.tracking.source_version import SourceVersion

SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}
CONTINUE = "Run the same command to continue from the last checkpoints."
GO_ON = "Run the same command to go on with other points."
RETRY = "MLflow has the reasons. After a fix, run the study with --retry-failed."
# Where Ray unpacks the --working-dir of a job, until the job ends.
JOB_COPY = "/runtime_resources/working_dir_files/"


def run_studies(
    studies: Sequence[Study | Comparison],
    home: Home,
    resources: Resources,
    time_budget: float | None = None,
    retry_failed: bool = False,
    source: SourceVersion | None = None,
    options: str = "",
) -> list[str]:
    """Gives the names of those that it began."""
    deadline = None if time_budget is None else time.monotonic() + time_budget
    studies = [beside_other_revisions(study, home) for study in studies]
    for study in studies:
        check_study(study, home)
    cluster = Cluster(resources, max(study.gpus_per_trial for study in studies))
    failures, untracked, begun = [], None, []
    with _stopping_cleanly(cluster):
        for study in studies:
            begun.append(study.name)
            try:
                with ProgressDisplay(study) as display:
                    ending = run_study(
                        study, home, cluster, display, deadline, retry_failed, source, options
                    )
            except NotTracked as error:
                untracked = error  # a tracking server that is down keeps no study from training
                continue
            if not ending.complete:
                print(f"The time budget is spent. {CONTINUE}")
                break
            from gec_study.cli.summary import conclude

            conclude(study.name, home)
            failures += ending.failures
            if ending.stopped_early:
                print(f"{study.name} stopped early, because its first trials all failed. {GO_ON}")
            if count := ending.failed_trials:
                print(f"{count} trial{'s' * (count > 1)} of {study.name} failed. {RETRY}")
    if failures:
        names = "; ".join(entry.name for entry in failures[:5])
        reason = failure_reason(failures[0].failure)
        raise GecStudyError(f"The study has no answer, because these failed: {names}. {reason}")
    if untracked:
        raise untracked
    return begun


@contextmanager
def _stopping_cleanly(cluster: Cluster) -> Iterator[None]:
    """The caller's own handlers are put back, since its process may go on."""
    # `ray submit` sends SIGHUP when its connection drops. Under nohup it stays ignored.
    numbers = [
        signal.SIGTERM,
        *[signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) == signal.SIG_DFL),
    ]
    is_main = threading.current_thread() is threading.main_thread()
    before = {n: signal.signal(n, signal.default_int_handler) for n in numbers if is_main}
    try:
        yield
    except KeyboardInterrupt:
        print(f"Stopped. {CONTINUE}")
        raise
    finally:
        cluster.stop()
        for number, handler in before.items():
            signal.signal(number, handler)


def beside_other_revisions(study: Study | Comparison, home: Home) -> Study | Comparison:
    """The study, renamed if the home holds another revision under its name."""
    if (stored := home.journal(study.name).facts.get("revision")) in (None, study.revision):
        return study
    name = f"{study.name}-revision-{study.revision}"
    print(f"This home holds revision {stored} of {study.name}, so this one is {name}.")
    return study.but(name=name)


def lasting_home(asked: Path | None) -> Path | None:
    """In a job's temporary copy, a relative home starts from ~, as it does with `ray submit`."""
    folder = Path(asked or os.environ.get("GEC_STUDY_HOME") or DEFAULT).expanduser()
    if JOB_COPY not in f"{Path.cwd()}/":
        return asked
    lasting = (Path.home() / folder).resolve()
    if JOB_COPY in f"{lasting}/":
        raise GecStudyError(
            f"{lasting} is in the job's temporary copy, which Ray deletes. Pass --home a folder "
            "that lasts."
        )
    if not folder.is_absolute():
        print(f"This job runs in a temporary copy, so its home is {lasting}.")
    return lasting


def seconds_in(duration: str | float | None) -> float | None:
    if duration is None:
        return None
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd]?)", str(duration).strip().lower())):
        raise GecStudyError(f"{duration!r} is not a duration. Write it as 90s, 45m, 12h or 2d.")
    return float(found[1]) * SECONDS[found[2]]
