"""The steps behind a run's scores, as lines of text."""

from collections.abc import Iterator
from datetime import UTC, datetime
from shlex import quote
from typing import Any

from gec_study.home.home import Home
from gec_study.home.manifests import seconds_taken
from gec_study.lineage.changes import input_changes
from gec_study.lineage.origin import RunOrigin, in_short, is_data, versions_in
from gec_study.steps.step import Facts, flatten
from gec_study.steps.variants import INPUTS
from gec_study.study.entry import BEFORE_FINE_TUNING
from gec_study.study.results import Result, StudyResults

MOST_INPUTS_SHOWN = 20


def explanation(
    title: str, study: StudyResults, results: list[Result], run: RunOrigin, home: Home
) -> Iterator[str]:
    yield title
    for result in (each for each in results if not each.folder.startswith(BEFORE_FINE_TUNING)):
        measure = result.basis.measure
        yield f"  {measure.text(result.value)} {measure} on {result.basis}"
    manifests = run.manifests(*run.record.get("steps", ()))
    if not manifests:
        yield from _without_steps(study, run)
        return
    trainings = set(run.record.get("trainings", ()))  # which leaves out scores before fine-tuning
    scores = [
        key
        for key in run.record["steps"]
        if "signature" in manifests.get(key, {}).get("facts", {})
        if trainings <= run.stored.with_needs([key])
    ]
    yield ""
    shown: set[str] = set()
    for key in sorted(scores, key=lambda key: key != run.record["step"]):
        yield from _tree(key, manifests, shown, "", "")
    used = {key: manifests[key] for key in shown}
    yield ""
    where = " ".join(filter(None, (run.source.get(name) for name in ("name", "git.repoURL"))))
    commit = f"at commit {run.commit}" if run.commit else "in no repository"
    yield f"Your code: {where}, {commit}" if where else "Your code: not recorded"
    versions = versions_in(list(used.values()))
    yield f"Versions: {', '.join(f'{name} {version}' for name, version in versions.items())}"
    yield f"Time: {_duration(sum(map(seconds_taken, used.values())))} in {len(used)} steps"
    yield f"To make it again: {_command(study, run, home)}"
    changes = input_changes(used, study.name, home)
    yield from (f"Since then, {each}." for each in sorted(changes.changed))
    yield from (f"Not checked: {each}." for each in sorted(changes.unknown))
    if not changes.changed:
        yield f"Nothing {'else ' * bool(changes.unknown)}that it read has changed since."


def _without_steps(study: StudyResults, run: RunOrigin) -> Iterator[str]:
    imported = study.owner or "step" not in run.record
    yield "It was imported, so it has no steps here." if imported else "This home lacks its steps."
    yield from (f"  {name} = {value}" for name, value in flatten(run.settings).items())


def _command(study: StudyResults, run: RunOrigin, home: Home) -> str:
    """A search proposes its points anew, so a trial's own point is named too."""
    command = home.journal(study.name).facts.get("command")
    command = (
        command or f"python {quote(run.source.get('name', 'STUDY.py'))}, with the study's options"
    )
    if checkout := run.source.get("git.commit"):
        command = f"git checkout {checkout} && {command}"
    system = study.named(run.record["entry"])
    if study.kind == "search" and system and system.point and system.role != "baseline":
        command += f"  # in a new home, with always_try=[{system.point}]"
    return command


def _tree(
    key: str, manifests: dict[str, Facts], shown: set[str], mark: str, indent: str
) -> Iterator[str]:
    if (manifest := manifests.get(key)) is None or key in shown:
        what = f"{manifest['label']}: as above" if manifest else f"{key}: no longer in this home"
        yield f"{mark}{what}"
        return
    shown.add(key)
    needs = list(dict.fromkeys(manifest["needs"]))
    yield f"{mark}{manifest['label']} [{key}]"
    before = [manifests[need]["settings"] for need in needs if need in manifests]
    for line in _details(manifest, before):
        yield f"{indent}{'│' if needs else ' '}   {line}"
    for need in needs:
        branch, below = ("└─ ", "   ") if need == needs[-1] else ("├─ ", "│  ")
        yield from _tree(need, manifests, shown, indent + branch, indent + below)


def _details(manifest: Facts, before: list[Facts]) -> Iterator[str]:
    """`before` has the settings of the steps that it needs, which are shown with those."""
    own = {
        name: value
        for name, value in manifest["settings"].items()
        if name not in ("kind", "built_on")
    }
    plain = []
    for name, value in own.items():
        if is_data(value) or (isinstance(value, dict) and value not in before):
            yield f"{name}: {_in_full(value, before)}"
        elif value not in before:
            plain.append(f"{name}={_in_full(value, before)}")
    yield from filter(None, [", ".join(plain)])
    reads = [row for row in manifest.get(INPUTS, {}).get("read", ()) if row[2] != "absent"]
    yield from (
        f"read {kind} {name} ({in_short(content)})"
        for kind, name, content in reads[:MOST_INPUTS_SHOWN]
    )
    yield from [f"and {len(reads) - MOST_INPUTS_SHOWN:,} more"] * (len(reads) > MOST_INPUTS_SHOWN)
    ended = datetime.fromtimestamp(manifest["ended"], UTC).strftime("%Y-%m-%d %H:%M UTC")
    hardware = manifest.get("hardware", manifest["device"])
    yield f"{_duration(seconds_taken(manifest))} on {manifest['node']} ({hardware}), ended {ended}"


def _in_full(value: Any, before: list[Facts]) -> str:
    if value in before:
        return f"{value['kind']}(…)"
    if isinstance(value, list):
        return f"[{', '.join(_in_full(each, before) for each in value)}]"
    if is_data(value) or not isinstance(value, dict):
        return in_short(value)
    parts = (f"{name}={_in_full(each, before)}" for name, each in value.items() if name != "kind")
    return f"{value.get('kind', '')}({', '.join(parts)})"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
