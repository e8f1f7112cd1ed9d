"""Carries records to MLflow on a thread of its own, so a slow or absent server stalls nothing."""

import os
import re
import threading
import time
from collections.abc import Callable

from gec_study.engine.home import Home
from gec_study.engine.records import Record
from gec_study.engine.tracking import Tracker
from gec_study.errors import GecStudyError

RETRY_AFTER = 3.0


class Courier:
    def __init__(self, home: Home, study: str, warn: Callable[[str], None]) -> None:
        # We try again ourselves; MLflow's own retries would take minutes to notice an outage.
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
        self._home, self._study, self._warn = home, study, warn
        self._tracker: Tracker | None = None
        self._waiting: dict[str, Record] = {}
        self._changed = threading.Condition()
        self._closing = False
        self._trouble = ""
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def send(self, record: Record) -> None:
        """A newer record of a run takes the older one's place in the queue."""
        with self._changed:
            if older := self._waiting.get(record.id):
                record.parts = older.parts | record.parts
            self._waiting[record.id] = record
            self._changed.notify()

    def close(self, open_runs_end_as: str, patience: float) -> Tracker:
        """Deliver the rest, waiting up to `patience` seconds for a server that is down."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join()
        deadline = time.monotonic() + patience
        while not self._deliver(open_runs_end_as):
            if time.monotonic() >= deadline:
                raise GecStudyError(
                    f"MLflow could not be brought up to date: {self._trouble} The results are safe "
                    "in the study home. Run the same command when MLflow is back."
                )
            time.sleep(RETRY_AFTER)
        assert self._tracker is not None
        return self._tracker

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closing)
                if self._closing:
                    return
            if not self._deliver():
                with self._changed:
                    self._changed.wait_for(lambda: self._closing, RETRY_AFTER)

    def _deliver(self, open_runs_end_as: str | None = None) -> bool:
        try:
            self._tracker = self._tracker or Tracker(self._home, self._study)
            with self._changed:
                records = list(self._waiting.values())
            for record in records:
                self._tracker.write(record)
                with self._changed:
                    if self._waiting[record.id] is record:
                        del self._waiting[record.id]
            if open_runs_end_as:
                self._tracker.end_running(open_runs_end_as)
        except Exception as error:
            # A write may have landed though its answer was lost, so read MLflow afresh next time.
            self._tracker = None
            first, self._trouble = not self._trouble, without_passwords(str(error))[:300]
            if first:
                self._warn(f"MLflow cannot be written, and will catch up later: {self._trouble}")
            return False
        self._trouble = ""
        return True


def without_passwords(text: str) -> str:
    return re.sub(r"(://[^/:@\s]*):[^/\s]*@", r"\1:***@", text)
