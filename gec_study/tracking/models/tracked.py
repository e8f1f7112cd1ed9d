"""The model behind a tracked study or run."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import mlflow
from mlflow import MlflowClient
from mlflow.entities import Run

from gec_study.correcting.model import Model
from gec_study.decoding.search_settings import SearchSettings
from gec_study.errors import GecStudyError
from gec_study.home.home import Home
from gec_study.home.manifests import StoredSteps
from gec_study.home.servers import without_passwords
from gec_study.steps.store import Store
from gec_study.steps.train import CHECKPOINT
from gec_study.steps.variants import Variants
from gec_study.study.entry import DEV
from gec_study.study.results import IMPORTED, Result, StudyResults, SystemResults
from gec_study.tracking.log_batches import SYSTEM
from gec_study.tracking.run_record import record_of
from gec_study.user_code.loading import load_saved


class NoModel(GecStudyError):
    """Raised for a permanent error, which a retry cannot fix."""


@dataclass(frozen=True)
class TrackedModel:
    """One seed of a system, or an ensemble. `result` is its score on dev."""

    study: StudyResults
    system: SystemResults
    result: Result

    @classmethod
    def winner_of(cls, study: StudyResults) -> "TrackedModel":
        """Until a search has its winner, and in a comparison, the best on dev."""
        if (winner := study.named(study.winner)) and winner.on(DEV):
            return cls.best_seed(study, winner)
        candidates = [
            each
            for each in study.having("trial", "condition")
            if each.on(DEV) and each.state not in ("failed", "pruned")
        ]
        if not candidates:
            unit = "trial" if study.kind == "search" else "condition"
            why = "`gec-study status` shows how far it has come."
            if study.deleted:
                why = f"Deleted in MLflow: {'; '.join(study.deleted)}. Run the study again."
            raise NoModel(f"{study.name} has no finished {unit}, and so no model to use. {why}")
        alike = [each for each in candidates if each.basis(DEV) == candidates[0].basis(DEV)]
        return cls.best_seed(study, max(alike, key=lambda each: each.mean(DEV)))

    @classmethod
    def best_seed(cls, study: StudyResults, system: SystemResults) -> "TrackedModel":
        imported = system.role == IMPORTED or bool(study.owner)
        if not (results := system.results.get(DEV)) or imported:
            why = "was imported" if imported else "has not finished"
            raise NoModel(f"{system.name} {why}, so {study.name} holds no model of it.")
        return cls(study, system, max(results, key=lambda result: result.value))

    def __str__(self) -> str:
        seed = "" if self.result.seed is None else f", seed {self.result.seed}"
        basis = self.result.basis
        score = f"{basis.measure.text(self.result.value)} {basis.measure} on {basis.gold}"
        return f"{self.study.name}/{self.system.name}{seed} ({score})"

    def fetch(self, client: MlflowClient, home: Home, scratch: Path) -> Model:
        """Its files are read where they lie. Only a server's are copied, into `scratch`."""
        run = client.get_run(self.result.run_id)
        record = record_of(run)
        if record.get("system"):
            folder = local_folder(f"{run.info.artifact_uri}/{SYSTEM}", client, scratch)
            decode, root = load_saved(folder), home.store.root
            store = Store(root, Variants(root, record.get("step_keys", {})))
            data, search = decode.data, decode.search(store.path)
            return Model(decode.system, search, None, data.language, data.unit, store, scratch)
        return Model.of_checkpoints(
            *self._stored_checkpoints(record, home)
            or self._logged_checkpoints(run, client, scratch),
            max_length=record["settings"].get("recipe.max_length", 256),
            language=record.get("language"),
            **record["search"] | {"n_best": 1},
        )

    def _stored_checkpoints(self, record: dict[str, Any], home: Home) -> tuple[Path, ...]:
        # Another home may have built the same step for a shared server, with other weights.
        facts = StoredSteps(home.store).manifest(record.get("step", "")).get("facts", {})
        folders = tuple(home.store.root / key / CHECKPOINT for key in record.get("trainings", ()))
        same = math.isclose(facts.get("value", math.nan), self.result.value)
        return folders if same and all(folder.is_dir() for folder in folders) else ()

    def _logged_checkpoints(
        self, run: Run, client: MlflowClient, scratch: Path
    ) -> tuple[Path, ...]:
        origin = self.study.named(self.system.origin) if self.system.role == "ensemble" else None
        members = [client.get_run(each) for each in origin.runs.values()] if origin else [run]
        uris = (_holder_of_weights(each, client).info.artifact_uri for each in members)
        return tuple(
            local_folder(f"{uri}/{CHECKPOINT}", client, scratch / str(number))
            for number, uri in enumerate(uris)
        )


def _holder_of_weights(run: Run, client: MlflowClient) -> Run:
    """Runs that tune one model's decoding share its run, which is the last that they came from."""
    record = record_of(run)
    is_tuned = "tried" in record or SearchSettings(**record["search"]).tuning
    return client.get_run(record["came_from"][-1]) if is_tuned else run


def local_folder(uri: str, client: MlflowClient, scratch: Path) -> Path:
    if not mlflow.artifacts.list_artifacts(uri, tracking_uri=client.tracking_uri):
        raise NoModel(
            f"MLflow has no files at {without_passwords(uri)}. Copy the home's artifacts folder "
            "too, or start the tracking server with --serve-artifacts."
        )
    here = urlsplit(uri).scheme in ("", "file")
    return Path(
        mlflow.artifacts.download_artifacts(
            uri, dst_path=None if here else str(scratch), tracking_uri=client.tracking_uri
        )
    )
