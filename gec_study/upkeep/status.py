"""The studies of a home: the state of each, and the steps that it uses."""

import re
from dataclasses import dataclass
from pathlib import Path

from gec_study.errors import GecStudyError
from gec_study.home.definition import DEFINITION
from gec_study.home.home import Home
from gec_study.home.manifests import StoredSteps
from gec_study.home.step_log import Needs, read_step_log
from gec_study.steps.locks import locked
from gec_study.study.keys import from_key
from gec_study.study.results import IMPORTED, StudyResults
from gec_study.tracking.client import PREFIX, all_runs, existing_store
from gec_study.tracking.reader import read_study, study_names

_STEP_KEY = re.compile(r"\w+-[0-9a-f]{20}\b")


@dataclass(frozen=True)
class StoredStudy:
    """`results` is None if MLflow lacks it. A `doubt` says why it may need more than `steps`."""

    name: str
    results: StudyResults | None
    running: bool
    steps: set[str]
    given_up: set[str]
    doubt: str


def take_inventory(home: Home, stored: StoredSteps, ask_mlflow: bool = True) -> list[StoredStudy]:
    if not home.exists:
        raise GecStudyError(f"{home.root} is no study home. Pass one as --home.")
    own = home.tracking_uri == home.own_tracking_uri
    has_mlflow = ask_mlflow and (not own or (home.root / "mlflow.db").exists())
    tracked = study_names(home) if has_mlflow else []
    here = [from_key(folder.name) for folder in study_folders(home)]
    # A team's server also holds the studies of other homes.
    names = [name for name in tracked if name != IMPORTED and (own or name in here)]
    return [_study(name, name in tracked, home, stored) for name in dict.fromkeys(names + here)]


def study_folders(home: Home) -> list[Path]:
    return sorted(path for path in (home.root / "studies").glob("[!.]*") if path.is_dir())


def is_held(lock: Path) -> bool:
    if not lock.exists():
        return False
    try:
        with locked(lock, wait=False):
            return False
    except BlockingIOError:
        return True


def _study(name: str, tracked: bool, home: Home, stored: StoredSteps) -> StoredStudy:
    folder = home.study_folder(name)
    step_log = read_step_log(folder)
    results, named = _in_mlflow(name, home) if tracked else (None, set())
    entries = (step_log or {}).values()
    steps = stored.with_needs(named.union(*(entry.steps for entry in entries)))
    wanted = {key for entry in entries for key in entry.steps - entry.given_up}
    given_up = {key for entry in entries for key in entry.given_up} - wanted
    # A study that stopped before it was defined, as on bad data, has built nothing to keep.
    doubt = _doubt(results, step_log) if (folder / DEFINITION).exists() else ""
    return StoredStudy(name, results, is_held(folder / "driver.lock"), steps, given_up, doubt)


def _in_mlflow(name: str, home: Home) -> tuple[StudyResults | None, set[str]]:
    with existing_store(home) as client:
        experiment = client.get_experiment_by_name(name)
        runs = all_runs(client, experiment.experiment_id) if experiment else []
        tags = [run.data.tags for run in runs]
    texts = (text for each in tags for key, text in each.items() if key.startswith(PREFIX))
    keys = {key for text in texts for key in _STEP_KEY.findall(text)}
    has_parent = any(each.get(f"{PREFIX}role") == "study" for each in tags)
    return read_study(name, home) if has_parent else None, keys


def _doubt(results: StudyResults | None, step_log: dict[str, Needs] | None) -> str:
    if step_log is None:
        return "has not listed its steps yet"
    # Only MLflow lists what it built before it had a step log, such as an earlier finalist.
    if results is None:
        return "is not in MLflow"
    for system in results.systems:
        if system.role != IMPORTED and system.state != "finished" and system.name not in step_log:
            return f"has an unfinished run, {system.name}, whose steps it has not listed"
    return ""
