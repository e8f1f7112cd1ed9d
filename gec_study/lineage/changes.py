"""Whether what a run read is still as it was."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gec_study.corpora.named.by_name import named_candidates
from gec_study.home.home import Home
from gec_study.inputs.fingerprints import Input, fingerprint
from gec_study.inputs.record import InputRecord, WrittenFiles
from gec_study.lineage.origin import is_data
from gec_study.steps.damage import damaged_file
from gec_study.steps.description import content_hash
from gec_study.steps.step import Facts
from gec_study.steps.variants import INPUTS, WRITTEN


@dataclass
class InputChanges:
    changed: set[str] = field(default_factory=set)
    unknown: set[str] = field(default_factory=set)


def input_changes(manifests: dict[str, Facts], study: str, home: Home) -> InputChanges:
    found, written = InputChanges(), WrittenFiles(home.store.root / INPUTS / WRITTEN)
    for key, manifest in manifests.items():
        if name := damaged_file(home.store.root / key, ".safetensors"):
            found.changed.add(f"{name} of the step {key} is not what was stored")
        if INPUTS in manifest:
            record = InputRecord.from_json(manifest[INPUTS])
            found.changed |= {
                f"{read} has changed" for read in record.changed(record.project, written)
            }
        _check_data(manifest, found)
    code = home.journal(study).facts.get("code", {})
    for path, before in code.items():
        if fingerprint(Input("file", path)) != before:
            found.changed.add(f"{_state(path)}; --plan says whether that changes any step")
    found.unknown |= set() if code else {"the study file, whose state was not recorded"}
    return found


def _check_data(manifest: Facts, found: InputChanges) -> None:
    """A named set is looked up by its name, since the folder of the corpora may have moved."""
    own = [
        each for value in manifest["settings"].values() for each in _listed(value) if is_data(each)
    ]
    unmatched = [
        data["name"]
        for data in own
        if not any(
            not c.missing() and c.identity() == data["hash"] for c in named_candidates(data["name"])
        )
    ]
    if own and not unmatched:
        return
    if "given_files" not in manifest:
        found.unknown |= {f"{name}, whose files were not recorded" for name in unmatched}
    for path, before in manifest.get("given_files", {}).items():
        if content_hash(Path(path)) != before:
            found.changed.add(_state(path))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _state(path: str) -> str:
    return f"the file {path} {'has changed' if Path(path).exists() else 'is no longer there'}"
