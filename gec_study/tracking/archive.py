"""Reaches an MLflow store that should already exist, and the artifacts in it."""

import csv
import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from gec_study.errors import GecStudyError
from gec_study.home.home import Home
from gec_study.home.servers import without_passwords
from gec_study.scoring.scores import Scores
from gec_study.steps.analyse import CONFIDENCE, EDIT_PAIRS
from gec_study.steps.evaluate import SCORES
from gec_study.study.results import Basis, EditPairs, PseudoCorpus, Result
from gec_study.tracking.client import connect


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


class MlflowArchive:
    def __init__(self, client: MlflowClient) -> None:
        self._client = client
        self._scores: dict[tuple[str, str], Scores] = {}

    def scores(self, result: Result) -> Scores:
        if (key := (result.run_id, result.folder)) not in self._scores:
            scores = Scores.from_json(self._text(result.run_id, f"{result.folder}/{SCORES}"))
            if Basis.of(scores) != result.basis or not math.isclose(scores.value, result.value):
                raise GecStudyError(
                    f"The metrics of run {result.run_id} disagree with its {result.folder}/"
                    f"{SCORES}. If the study is running, try again."
                )
            self._scores[key] = scores
        return self._scores[key]

    def curve(self, run_id: str, key: str) -> dict[int, float]:
        # A resumed training logs some updates twice, and the later value is the one that counted.
        points = self._client.get_metric_history(run_id, key)
        return {p.step: p.value for p in sorted(points, key=lambda p: (p.step, p.timestamp))}

    def confidence(self, run_id: str) -> dict[str, list[float]]:
        if not self._holds(run_id, "confidence/kept"):
            return {}
        return json.loads(self._text(run_id, f"confidence/{CONFIDENCE}"))

    def edit_pairs(self, corpus: PseudoCorpus) -> dict[str, EditPairs]:
        if not self._holds(corpus.run_id, "pseudo/sampled_pairs"):
            return {}
        rows = csv.DictReader(self._text(corpus.run_id, EDIT_PAIRS).splitlines())
        return {
            row["error_type"]: EditPairs(*(int(row[n]) for n in ("tokens", "types", "sentences")))
            for row in rows
        }

    def _holds(self, run_id: str, metric: str) -> bool:
        return bool(self._client.get_metric_history(run_id, metric))

    def _text(self, run_id: str, path: str) -> str:
        try:
            with TemporaryDirectory() as scratch:
                found = self._client.download_artifacts(run_id, path, scratch)
                return Path(found).read_text(encoding="utf-8")
        except (MlflowException, OSError):
            raise GecStudyError(
                f"MLflow cannot hand over {path} of run {run_id}. Copy the home's artifacts "
                "folder too, or start the tracking server with --serve-artifacts."
            ) from None
