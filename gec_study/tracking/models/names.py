"""Finds the model that a person names: a study, a run, or one of MLflow's addresses."""

import re
import warnings
from pathlib import Path

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from gec_study.correcting.model import Model
from gec_study.errors import GecStudyError, GecStudyWarning
from gec_study.home.home import Home
from gec_study.settings import hint
from gec_study.study.entry import DEV
from gec_study.study.results import IMPORTED, StudyResults
from gec_study.tracking.client import existing_store
from gec_study.tracking.lookup import Finder
from gec_study.tracking.models.tracked import TrackedModel, local_folder
from gec_study.tracking.reader import read_study, study_names

_RUN = re.compile(r"runs:/([0-9a-f]{32})(?:/(?:corrector|checkpoint))?/?|([0-9a-f]{32})")


def find_model(name: str, home: Home, scratch: Path) -> tuple[Model, str]:
    """The model, and words that say which it is. A server's files are copied into `scratch`."""
    if name.startswith("models:/"):
        with existing_store(home) as client:
            try:
                uri = _artifacts_of(name.removeprefix("models:/").rstrip("/"), client)
            except MlflowException as error:
                if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                    raise
                raise GecStudyError(
                    f"MLflow has no model {name}. `gec-study register` gives a model a name."
                ) from None
            return Model.in_folder(local_folder(uri, client, scratch)), name
    tracked = find_tracked(name, home)
    with existing_store(home) as client:
        return tracked.fetch(client, home, scratch), str(tracked)


def find_tracked(name: str, home: Home) -> TrackedModel:
    if run := _RUN.fullmatch(name):
        return TrackedModel.best_seed(*Finder(home).find(run[1] or run[2]))
    studies = [study for study in study_names(home) if study != IMPORTED]
    if name in studies:
        return _winner(read_study(name, home))
    if not any(name.startswith(f"{study}/") for study in (*studies, IMPORTED)):
        known = hint(name, studies) if studies else "MLflow holds no studies."
        raise GecStudyError(f"There is no folder, study or run named {name!r}. {known}")
    return TrackedModel.best_seed(*Finder(home).find(name))


def _winner(study: StudyResults) -> TrackedModel:
    winner = TrackedModel.winner_of(study)
    if study.deleted and (study.winner_is_lost or not study.winner):
        warnings.warn(
            f"Deleted in MLflow: {'; '.join(study.deleted)}. So this is the best that remains, "
            f"{winner.system.name}. Running the study again writes them back.",
            GecStudyWarning,
            1,
        )
    if study.state != "finished":
        warnings.warn(f"{study.name} is unfinished: this is its best so far.", GecStudyWarning, 1)
    baseline = study.named(winner.system.baseline)
    if baseline and baseline.on(DEV) and baseline.mean(DEV) > winner.system.mean(DEV):
        address = f"{study.name}/{baseline.name}"
        warnings.warn(f"The baseline, {address!r}, scores higher on dev.", GecStudyWarning, 1)
    return winner


def _artifacts_of(address: str, client: MlflowClient) -> str:
    """MLflow's own reader of these addresses would ask its global store, and not this home's."""
    name, _, version = address.rpartition("/")
    if not name and "@" in address:
        name, _, alias = address.rpartition("@")
        version = client.get_model_version_by_alias(name, alias).version
    elif not name and re.fullmatch(r"m-[0-9a-f]{32}", address):
        return client.get_logged_model(address).artifact_location
    elif not name or not (version == "latest" or version.isdecimal()):
        raise GecStudyError(
            f"models:/{address} names no version. Write models:/NAME/1, models:/NAME/latest "
            "or models:/NAME@ALIAS."
        )
    elif version == "latest":
        versions = client.get_registered_model(name).latest_versions or []
        version = str(max((int(each.version) for each in versions), default=1))
    return client.get_model_version_download_uri(name, version)
