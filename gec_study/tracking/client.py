"""Opens MLflow's store, and a study's experiment in it."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from mlflow import MlflowClient
from mlflow.entities import Run, ViewType
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from gec_study.durable import commit
from gec_study.errors import GecStudyError, NameTaken
from gec_study.home.home import Home
from gec_study.home.identity import OWNER
from gec_study.home.servers import LOCAL_UI, without_passwords
from gec_study.steps.locks import locked
from gec_study.study.keys import to_key
from gec_study.tracking.run_record import PREFIX


def connect(home: Home) -> MlflowClient:
    for noisy in ("mlflow", "alembic"):
        logging.getLogger(noisy).setLevel(logging.ERROR)
    # It prints each error that it then raises, with its traceback and whatever it holds.
    logging.getLogger("mlflow.store.db.utils").setLevel(logging.CRITICAL)
    if home.tracking_uri != home.own_tracking_uri:
        return MlflowClient(home.tracking_uri)
    with locked(home.lock):
        if not (database := home.root / "mlflow.db").exists():
            unfinished = database.with_suffix(".unfinished")
            unfinished.write_bytes(_empty_database())
            commit(unfinished, database)
        return MlflowClient(home.tracking_uri)


@contextmanager
def reaching(home: Home) -> Iterator[None]:
    """Turns MLflow's errors into ours, and keeps it from retrying for minutes."""
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    try:
        yield
    except (MlflowException, SQLAlchemyError) as error:
        cause = without_passwords(f"MLflow at {home.tracking_uri} gave an error: {error}")
        raise GecStudyError(f"{cause[:400]}\nCheck --home and MLFLOW_TRACKING_URI.") from None


@contextmanager
def existing_store(home: Home) -> Iterator[MlflowClient]:
    if home.tracking_uri == home.own_tracking_uri:
        if not (home.root / "mlflow.db").exists():
            raise GecStudyError(
                f"{home.root} holds no studies: it has no mlflow.db. Pass the study home as "
                "--home, or set MLFLOW_TRACKING_URI to a tracking server."
            )
        home.open()
    with reaching(home):
        yield connect(home)


def log_folder(folder: Path, run_id: str, home: Home) -> None:
    with existing_store(home) as client:
        client.log_artifacts(run_id, str(folder))


def open_experiment(client: MlflowClient, home: Home, study: str, owner: str) -> str:
    """Its id. On a server, an experiment with an `owner` is refused to any other."""
    own = home.tracking_uri == home.own_tracking_uri
    claim = {OWNER: owner} if owner and not own else {}
    if (experiment := client.get_experiment_by_name(study)) is None:
        location = (home.artifacts / to_key(study)).as_uri() if own else None
        # Without this tag the UI opens on its page for language-model traces.
        kind = {"mlflow.experimentKind": "custom_model_development", f"{PREFIX}format": "1"}
        return client.create_experiment(study, location, kind | claim)
    if claim and experiment.tags.get(OWNER, owner) != owner:
        raise NameTaken.on(f"MLflow at {without_passwords(home.tracking_uri)}", study)
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    if claim and OWNER not in experiment.tags:
        client.set_experiment_tag(experiment.experiment_id, OWNER, owner)
    return experiment.experiment_id


def ui_address(home: Home) -> str:
    """Where MLflow's pages are, without a user's name or password."""
    address = urlsplit(home.tracking_uri)
    if address.scheme not in ("http", "https"):
        return LOCAL_UI
    return f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path.rstrip('/')}"


def all_runs(
    client: MlflowClient, experiment_id: str, view: int = ViewType.ACTIVE_ONLY
) -> Iterator[Run]:
    token = None
    while True:
        page = client.search_runs([experiment_id], run_view_type=view, page_token=token)
        yield from page
        if not (token := page.token):
            return


@cache
def _empty_database() -> bytes:
    """MLflow makes its tables over seconds, and cannot open a file in which that was cut short."""
    with TemporaryDirectory() as scratch:
        path = Path(scratch) / "mlflow.db"
        MlflowClient(Home(path.parent).own_tracking_uri)
        return path.read_bytes()
