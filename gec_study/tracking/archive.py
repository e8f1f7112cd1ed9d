"""Reads a run's artifacts and curves from MLflow, when a report asks for them."""

import csv
import json
import math
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from gec_study.combining.learning import Trust
from gec_study.errors import GecStudyError
from gec_study.scoring.scores import Scores
from gec_study.steps.analyse import CONFIDENCE, EDIT_PAIRS
from gec_study.steps.evaluate import HYPOTHESES, SCORES
from gec_study.steps.systems.learnt_combination import TRUST
from gec_study.study.entry import DEV
from gec_study.study.results import (
    EMPTY,
    VARIED,
    Basis,
    EditPairs,
    PseudoCorpus,
    Result,
    output_kind,
)


class MlflowArchive:
    def __init__(self, client: MlflowClient) -> None:
        self._client = client
        self._scores: dict[tuple[str, str], Scores] = {}
        self._output_kinds: dict[tuple[str, str], str] = {}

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

    def output_kind(self, result: Result) -> str:
        if result.outputs or not result.has_sentences:
            return result.outputs or VARIED
        if (key := (result.run_id, result.folder)) not in self._output_kinds:
            self._output_kinds[key] = VARIED
            with suppress(GecStudyError):  # the artifacts were not copied
                self._output_kinds[key] = self._read_output_kind(result)
        return self._output_kinds[key]

    def _read_output_kind(self, result: Result) -> str:
        """The counts rule most runs out, so that few files are fetched."""
        total = result.total
        if total is None or not total.tp + total.fp:
            text = self._text(result.run_id, f"{result.folder}/{SCORES}")
            return output_kind(Scores.from_json(text))
        if total.tp > total.fp:
            return VARIED
        text = self._text(result.run_id, f"{result.folder}/{HYPOTHESES}")
        return VARIED if text.strip() else EMPTY

    def curve(self, run_id: str, key: str) -> dict[int, float]:
        # A resumed training logs some updates twice, and the later value is the one that counted.
        points = self._client.get_metric_history(run_id, key)
        return {p.step: p.value for p in sorted(points, key=lambda p: (p.step, p.timestamp))}

    def confidence(self, run_id: str) -> dict[str, list[float]]:
        if not self._holds(run_id, "confidence/kept"):
            return {}
        return json.loads(self._text(run_id, f"confidence/{CONFIDENCE}"))

    def trust(self, run_id: str) -> list[Trust]:
        if not self._holds(run_id, f"{DEV}/least_probability"):
            return []
        return [Trust(**row) for row in json.loads(self._text(run_id, f"{DEV}/{TRUST}"))]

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
