"""Writes records to MLflow. Writing one twice changes nothing."""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag

from gec_study.engine.home import Home
from gec_study.engine.parts import Part
from gec_study.engine.records import Record
from gec_study.steps.locks import locked
from gec_study.study.keys import to_key
from gec_study.training.curves import read_points

PREFIX = "gec."
LONGEST_VALUE = 5000


def connect(home: Home) -> MlflowClient:
    for noisy in ("mlflow", "alembic"):
        logging.getLogger(noisy).setLevel(logging.ERROR)
    own = home.tracking_uri == home.own_tracking_uri
    with locked(home.lock) if own else nullcontext():
        return MlflowClient(home.tracking_uri)


def all_runs(client: MlflowClient, experiment_id: str) -> Iterator[Run]:
    token = None
    while True:
        page = client.search_runs([experiment_id], page_token=token)
        yield from page
        if not (token := page.token):
            return


@dataclass
class _Known:
    """What MLflow holds of a run, as far as it decides what is left to write."""

    run_id: str
    status: str
    tags: dict[str, str]
    params: set[str]


class Tracker:
    def __init__(self, home: Home, study: str) -> None:
        self.client = connect(home)
        experiment = self.client.get_experiment_by_name(study)
        if experiment is None:
            own = home.tracking_uri == home.own_tracking_uri
            location = (home.artifacts / to_key(study)).as_uri() if own else None
            # Without this tag the UI opens on its page for language-model traces.
            kind = {"mlflow.experimentKind": "custom_model_development", f"{PREFIX}format": "1"}
            self.experiment_id = self.client.create_experiment(study, location, kind)
        else:
            self.experiment_id = experiment.experiment_id
            if experiment.lifecycle_stage == "deleted":
                self.client.restore_experiment(self.experiment_id)
        self._runs = {
            run.data.tags[f"{PREFIX}id"]: _Known(
                run.info.run_id, run.info.status, run.data.tags, set(run.data.params)
            )
            for run in all_runs(self.client, self.experiment_id)
            if f"{PREFIX}id" in run.data.tags
        }

    def run_id(self, record_id: str) -> str:
        return self._runs[record_id].run_id

    def write(self, record: Record) -> None:
        known = self._runs.get(record.id) or self._create(record)
        tags = {PREFIX + name: value for name, value in record.tags.items()}
        if record.parent is not None:
            tags["mlflow.parentRunId"] = self.run_id(record.parent)
        self._log(known, tags=tags | self._links(record), params=record.params)
        self._log_curves(known, record)
        for part_id, make in record.parts.items():
            logged = json.loads(known.tags.get(f"{PREFIX}logged", "[]"))
            if part_id not in logged:
                with TemporaryDirectory() as scratch:
                    self.log_part(record.id, make(Path(scratch)))
                self._log(known, tags={f"{PREFIX}logged": json.dumps([*logged, part_id])})
        self._set_status(known, record.status)

    def log_part(self, record_id: str, part: Part) -> None:
        known = self._runs[record_id]
        for path, folder in part.files.items():
            if path.is_dir():
                self.client.log_artifacts(known.run_id, str(path), str(Path(folder, path.name)))
            else:
                self.client.log_artifact(known.run_id, str(path), folder or None)
        tags = {PREFIX + name: value for name, value in part.tags.items()}
        if "commit" in part.tags:
            tags["mlflow.source.git.commit"] = part.tags["commit"]
        metrics = [Metric(key, v, int(part.time * 1000), 0) for key, v in part.metrics.items()]
        self._log(known, metrics, tags)

    def end_running(self, status: str) -> None:
        """Close whatever is still open, also from a driver that was killed."""
        for known in self._runs.values():
            if known.status == "RUNNING":
                self._set_status(known, status)

    def _create(self, record: Record) -> _Known:
        tags = {f"{PREFIX}id": record.id}
        run = self.client.create_run(self.experiment_id, tags=tags, run_name=record.name[:250])
        self._runs[record.id] = _Known(run.info.run_id, run.info.status, tags, set())
        return self._runs[record.id]

    def _links(self, record: Record) -> dict[str, str]:
        found = {
            self.run_id(key): text for key, text in record.came_from.items() if key in self._runs
        }
        if not found:
            return {}
        page = f"#/experiments/{self.experiment_id}/runs"
        lines = [f"- [{_markdown(text)}]({page}/{run_id})" for run_id, text in found.items()]
        note = "\n".join(["Made from:\n", *lines])
        return {f"{PREFIX}came_from": json.dumps(list(found)), "mlflow.note.content": note}

    def _log_curves(self, known: _Known, record: Record) -> None:
        # A resumed training repeats some updates, under new times.
        last = int(known.tags.get(f"{PREFIX}curves_until", 0))
        points = next(filter(None, map(read_points, record.curves)), [])
        metrics = [
            Metric(key, value, int(point["time"] * 1000), point["update"])
            for point in points
            if point["update"] > last
            for key, value in point["values"].items()
        ]
        if metrics:
            self._log(known, metrics)
            self._log(known, tags={f"{PREFIX}curves_until": points[-1]["update"]})

    def _log(
        self,
        known: _Known,
        metrics: list[Metric] | None = None,
        tags: dict[str, Any] | None = None,
        params: dict[str, Any] | None = None,
    ) -> None:
        texts = {key: str(value)[:LONGEST_VALUE] for key, value in (tags or {}).items()}
        new_tags = {key: text for key, text in texts.items() if known.tags.get(key, "") != text}
        new_params = {key: v for key, v in (params or {}).items() if key not in known.params}
        if metrics or new_tags or new_params:
            self.client.log_batch(
                known.run_id,
                metrics or [],
                [Param(key, str(value)[:LONGEST_VALUE]) for key, value in new_params.items()],
                [RunTag(key, text) for key, text in new_tags.items()],
            )
            known.tags.update(new_tags)
            known.params.update(new_params)

    def _set_status(self, known: _Known, status: str) -> None:
        if known.status != status:
            if status == "RUNNING":
                self.client.update_run(known.run_id, status)
            else:
                self.client.set_terminated(known.run_id, status)
            known.status = status


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>!&~|])", r"\\\1", text)
