"""The JSON record that each MLflow run carries, from which programs read it back.

MLflow limits a tag's length, so the record is cut into numbered tags, all written in one batch.
"""

import itertools
import json
from typing import Any

from mlflow.entities import Run

from gec_study.credentials import masked
from gec_study.errors import GecStudyError
from gec_study.home.migration import record_of_old_run

PREFIX = "gec."
FORMAT = 1
PART = 5000
# These are for programs alone. Any other field also has a tag of its own, for people.
_HIDDEN = {"logged", "settings", "search", "axes", "steps", "step_keys", "trainings", "measure"}
_HIDDEN |= {
    "members",
    "tried",
    "design",
    "compute",
    "described",
    "criteria",
    "values",
    "space_changes",
    "grid_size",
    "number",
    "seeds",
    "format",
    "curves_until",
    "curves_start",
    "curve_ends",
    "samples_until",
}


def record_of(run: Run) -> dict[str, Any]:
    tags = {k.removeprefix(PREFIX): v for k, v in run.data.tags.items() if k.startswith(PREFIX)}
    parts = itertools.takewhile(bool, (tags.get(f"record.{n}", "") for n in itertools.count()))
    if not (text := "".join(parts)):
        return record_of_old_run(tags, run.data.params, run.data.metrics)
    record = json.JSONDecoder().raw_decode(text)[0]  # a longer record may have left further parts
    if record["format"] > FORMAT:
        raise GecStudyError(f"A later release wrote run {run.info.run_id}. Upgrade gec-study.")
    return record


def as_tags(record: dict[str, Any]) -> dict[str, str]:
    shown = {n: value for n, value in record.items() if n.partition("/")[0] not in _HIDDEN}
    tags = {PREFIX + name: as_text(value) for name, value in shown.items()}
    text = json.dumps(record | {"format": FORMAT}, default=str)
    starts = enumerate(range(0, len(text), PART))
    return tags | {f"{PREFIX}record.{n}": text[start : start + PART] for n, start in starts}


def as_text(value: Any) -> str:
    """PostgreSQL refuses a NUL, which an error's message may hold."""
    text = json.dumps(value) if isinstance(value, list | dict) else "" if value is None else value
    return masked(str(text))[:PART].replace("\0", " ")
