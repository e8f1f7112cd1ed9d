"""A study's trials in Optuna's database. What cannot be written now is kept and written later."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import optuna
from optuna.exceptions import StorageInternalError
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.exc import SQLAlchemyError

from gec_study.errors import GecStudyError
from gec_study.home.filesystem import DiskFull, is_full
from gec_study.home.home import Home
from gec_study.home.servers import OPTUNA, cause_of, without_passwords
from gec_study.steps.locks import locked

RETRY_AFTER = 3.0
# Otherwise a server that has dropped off the network holds the driver for a quarter of an hour.
POSTGRES_TIMEOUTS = {"connect_timeout": 10, "tcp_user_timeout": 20_000}


class StoredTrials:
    """`trials` and `notes` are what the database held when it was opened."""

    def __init__(self, study: str, home: Home) -> None:
        address = home.optuna_uri
        self._home, self.address = home, without_passwords(address)
        self._unwritten: deque[Callable[[], object]] = deque()
        self._failed_at = 0.0
        self.trouble = ""
        options: dict[str, object] = {"pool_pre_ping": True}
        if address.startswith("postgresql+psycopg"):
            options["connect_args"] = POSTGRES_TIMEOUTS
        with self._refusing_to_start(), locked(home.lock):
            self._study = optuna.create_study(
                storage=optuna.storages.RDBStorage(address, options),
                study_name=study,
                direction="maximize",
                load_if_exists=True,
            )
            self.trials, self.notes = self._study.trials, self._study.user_attrs

    def add(self, number: int, trial: FrozenTrial) -> None:
        def add_once() -> None:
            # A write may have succeeded though its answer was lost.
            if not self.trouble or len(self._study.get_trials(deepcopy=False)) <= number:
                self._study.add_trial(trial)

        self._write(add_once)

    def end(self, number: int, value: float | None, state: TrialState) -> None:
        self._write(partial(self._study.tell, number, value, state, skip_if_finished=True))

    def note(self, name: str, text: str) -> None:
        self._write(partial(self._study.set_user_attr, name, text))

    def note_now(self, name: str, text: str) -> None:
        with self._refusing_to_start():
            self._study.set_user_attr(name, text)

    def catch_up(self) -> bool:
        """Write what waits, in its order, and say whether all is written."""
        if self.trouble and time.monotonic() - self._failed_at < RETRY_AFTER:
            return False
        try:
            while self._unwritten:
                self._unwritten[0]()
                self._unwritten.popleft()
        except (StorageInternalError, SQLAlchemyError) as error:
            self.trouble, self._failed_at = self._cause(error), time.monotonic()
            return False
        self.trouble = ""
        return True

    def _write(self, write: Callable[[], object]) -> None:
        self._unwritten.append(write)
        self.catch_up()

    def _cause(self, error: BaseException) -> str:
        if self.address.startswith("sqlite") and is_full(self._home.root, error):
            raise DiskFull.on() from None
        # Optuna's message only guesses at the cause, so the database's own is shown.
        while error.__cause__ is not None:
            error = error.__cause__
        return cause_of(error)

    @contextmanager
    def _refusing_to_start(self) -> Iterator[None]:
        try:
            yield
        except (StorageInternalError, SQLAlchemyError, ImportError, ValueError) as error:
            raise GecStudyError(
                f"Optuna cannot open {self.address}: {self._cause(error)}\n"
                f"Start the database, or correct {OPTUNA}."
            ) from None
