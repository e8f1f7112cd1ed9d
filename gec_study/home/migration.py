"""All that knows how earlier releases stored things. The rest of the package knows one format.

A home is migrated when it is opened. Each step can be repeated, and the old files go only once the
home is marked as migrated, so a kill at any point loses nothing. MLflow's runs may lie on a team's
server, which is not ours to rewrite, so those are converted as they are read.
"""

import ast
import json
import re
import sqlite3
import uuid
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from gec_study.corpora.groups import published_groups
from gec_study.corpora.lines import write_text
from gec_study.errors import GecStudyError
from gec_study.home.journal import JOURNAL
from gec_study.home.state_files import read_state
from gec_study.inputs.record import read_json_lines
from gec_study.scoring.caveats import with_caveats
from gec_study.scoring.scores import Scores
from gec_study.steps.damage import MANIFEST, damaged_progress, list_files, read_manifest
from gec_study.steps.locks import is_held
from gec_study.study.keys import from_key
from gec_study.study.space import axis_of_values
from gec_study.training.curves import read_points, share_done

OLD_FILES = ("study.json", "identity.json", "entries.jsonl", "steps.jsonl")
_JSON_TAGS = {"point", "tests", "conditions", "dimensions", "tested_winners", "finalists", "types"}
_JSON_TAGS |= {"datasets", "stages", "came_from", "logged"}
# The params without a full stop that are no dimension.
_OWN = {"seed", "seeds", "beam", "metric", "reverse", "keep_unchanged", "init", "data"}
_STEP_KEY = re.compile(r"\w+-[0-9a-f]{20}\b")
_TAGS = """
SELECT run_uuid, status, key, value
FROM tags JOIN runs USING (run_uuid) JOIN experiments USING (experiment_id)
WHERE experiments.name = ? AND runs.lifecycle_stage = 'active'
"""


def migrate(root: Path) -> None:
    """From format 1. Call it under the home's lock, and `remove_old_files` once it is marked."""
    for folder in (path for path in root.glob("studies/*") if path.is_dir()):
        if not any((folder / name).exists() for name in OLD_FILES):
            continue
        if is_held(folder / "driver.lock"):
            raise GecStudyError(
                f"An earlier gec-study is running {from_key(folder.name)} in {root}, which this "
                "one has to migrate. Wait for that study, or stop it."
            )
        rows = [_study_facts(folder), *_entries(folder, root)]
        write_text(folder / JOURNAL, "\n".join(map(json.dumps, rows)))
    for folder in root.glob("steps/*"):
        manifest = read_manifest(folder)
        if manifest and "files" not in manifest:
            write_text(folder / MANIFEST, json.dumps(_with_files(manifest, folder), indent=2))
        elif (folder / "resume.safetensors").exists() and not damaged_progress(folder):
            _add_best_update(folder)


def remove_old_files(root: Path) -> None:
    for name in OLD_FILES:
        for path in root.glob(f"studies/*/{name}"):
            path.unlink()


def _study_facts(folder: Path) -> dict[str, Any]:
    facts = read_state(folder / "identity.json", "id") or {"id": uuid.uuid4().hex}
    if study := read_state(folder / "study.json", "design", "entries", "tested_winners"):
        hashes = {name: h for entry in study["entries"].values() for name, h in entry.items()}
        hashes = {name: h for name, h in hashes.items() if name.startswith("the hash of ")}
        facts |= {"design": study["design"], "test_hashes": hashes}
        facts |= {"tested_winners": study["tested_winners"], "revision": study.get("revision", 1)}
    return facts


def _entries(folder: Path, root: Path) -> list[dict[str, Any]]:
    entries: dict[str, dict[str, Any]] = defaultdict(dict, _entries_in_mlflow(folder, root))
    for name, stored in read_json_lines(folder / "entries.jsonl"):
        entries[name] |= {
            key: stored[key] for key in ("scores", "failed", "settings") if key in stored
        }
    for name, steps, given_up in read_json_lines(folder / "steps.jsonl"):
        entries[name]["steps"] = sorted({*entries[name].get("steps", ()), *steps})
        entries[name] |= {"given_up": given_up} if steps else {}
    preparation = [{"preparation": entries.pop("")["steps"]}] if "" in entries else []
    return [*({"entry": name} | facts for name, facts in entries.items()), *preparation]


def _entries_in_mlflow(folder: Path, root: Path) -> dict[str, dict[str, Any]]:
    """By SQL, so that opening a home needs neither MLflow nor its server."""
    runs: dict[str, dict[str, str]] = defaultdict(dict)
    address = f"{(root / 'mlflow.db').as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, 30, uri=True)) as database:
        for run_id, status, key, value in database.execute(_TAGS, [from_key(folder.name)]):
            runs[run_id] |= {key.removeprefix("gec."): value, "status": status}
    found: dict[str, dict[str, Any]] = defaultdict(lambda: {"scores": [], "failed": False})
    for tags in (each for each in runs.values() if "entry" in each):
        entry = found[tags["entry"]]
        entry["failed"] |= tags.get("role") != "seed" and tags["status"] == "FAILED"
        # A run whose trial was edited lists both of its dev scores.
        keys = [*re.findall(r'"dev/([\w-]+)', tags.get("logged", "")), tags.get("step", "")]
        entry["scores"] = sorted({*entry["scores"], *(k for k in keys if k.startswith("score-"))})
    return found


def _with_files(manifest: dict[str, Any], folder: Path) -> dict[str, Any]:
    files = {name: entry for name, entry in list_files(folder).items() if name != MANIFEST}
    if damaged := damaged_progress(folder):
        files[damaged] = {}
    if recipe := manifest["settings"].get("recipe"):
        manifest["facts"].setdefault("epochs", (recipe["epochs"] or 0) * share_done(folder))
    return manifest | {"files": files}


def _add_best_update(folder: Path) -> None:
    from safetensors import safe_open

    from gec_study.models.weights import save_tensors

    with safe_open(path := folder / "resume.safetensors", "pt") as file:
        state = json.loads(file.metadata()["state"])
        if "best_update" in state["progress"]:
            return
        tensors = {name: file.get_tensor(name) for name in list(file.keys())}
    # Dev was then evaluated once an epoch.
    updates = [0, *sorted({p["update"] for p in read_points(folder) if "dev/loss" in p["values"]})]
    state["progress"]["best_update"] = updates[
        min(state["progress"]["best_epoch"], len(updates) - 1)
    ]
    save_tensors(path, tensors, {"state": json.dumps(state)})


def current_scores(scores: Scores) -> Scores:
    groups = scores.groups or published_groups(scores.gold, len(scores.sentences))
    return replace(scores, groups=groups).marked(*_caveats_of_set(scores.gold))


def _caveats_of_set(name: str) -> list[str]:
    """The first signatures did not say that only a part of a set was scored. Its name did."""
    return ["sample"] if re.search(r"\[(sample|held-out|without) \d+\]", name) else []


def record_of_old_run(
    tags: dict[str, str], params: dict[str, str], metrics: dict[str, float]
) -> dict[str, Any]:
    """The record of a run that has none. `tags` are its own, without their prefix."""
    record: dict[str, Any] = {}
    for name, text in tags.items():
        with suppress(ValueError):  # MLflow cut a long tag
            record[name] = json.loads(text) if name.partition("/")[0] in _JSON_TAGS else text
    settings = {name: _literal(text) for name, text in params.items() if text.lower() != "nan"}
    search = {n.removeprefix("decode."): v for n, v in settings.items() if n.startswith("decode.")}
    if "point" in tags and "point" not in record:
        record["point"] = {n: v for n, v in settings.items() if "." not in n and n not in _OWN}
    record |= {
        "seed": int(tags["seed"]) if tags.get("seed") else None,
        "seeds": 1 if tags.get("role") == "ensemble" else params.get("seeds", "").count(",") + 1,
        "number": int(tags["entry"].split()[-1]) if tags.get("role") == "trial" else None,
        "curves_start": int(tags.get("curves_until", -1)),
        "settings": settings,
        "search": search | {"beam": settings.get("beam", 5)},
        "trainings": re.findall(r'"/(train-\w+)"', tags.get("logged", ""))[-1:],
        "steps": sorted({key for text in tags.values() for key in _STEP_KEY.findall(text)}),
        "axes": [[n, *_axis(params.get(f"space.{n}", ""))] for n in record.get("dimensions", ())],
    }
    for split in [name.removeprefix("metric/") for name in tags if name.startswith("metric/")]:
        metric, counts = (
            tags[f"metric/{split}"],
            [metrics.get(f"{split}/{n}") for n in ("tp", "fp")],
        )
        title = metric.upper() if metric in ("gleu", "green") else metric
        record[f"measure/{split}"] = [title, metric] if counts[0] is None else []
        caveats = _caveats_of_set(tags.get(f"gold/{split}", ""))
        record[f"signature/{split}"] = with_caveats(tags.get(f"signature/{split}", ""), caveats)
        typed = (key.rpartition("/")[2] for key in metrics if key.startswith(f"{split}/tp/"))
        record.setdefault(f"types/{split}", list(typed))
        if counts == [0, 0]:
            record.setdefault(f"outputs/{split}", "unchanged")
    return record


def _literal(text: str) -> Any:
    with suppress(ValueError, SyntaxError):
        return json.loads(json.dumps(ast.literal_eval(text), default=str))
    return text


def _axis(described: str) -> Any:
    if ends := re.match(r"(?:Float|Int)\(low=([^,]+), high=([^,)]+)", described):
        return (float(ends[1]), float(ends[2])), "log=True" in described
    values = _literal(described.removeprefix("Choice(values=").removesuffix(")"))
    return axis_of_values(values if isinstance(values, list) else [])
