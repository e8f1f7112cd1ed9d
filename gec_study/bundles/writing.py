"""Gathers a study's files into a bundle."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from warnings import warn

from mlflow import MlflowClient

from gec_study.bundles import contents, report
from gec_study.bundles.container import WEIGHTS, write_zip
from gec_study.bundles.contents import Contents, Output, Stated, key_of, results_in
from gec_study.bundles.privacy import public_data, public_text
from gec_study.errors import GecStudyWarning
from gec_study.home.home import Home
from gec_study.home.manifests import StoredSteps
from gec_study.home.study_code import CODE
from gec_study.inputs.fingerprints import fingerprint
from gec_study.inputs.record import Anchors, InputRecord
from gec_study.lineage.origin import RunOrigin
from gec_study.reports.selection import compared
from gec_study.scoring.scores import Scores
from gec_study.steps.variants import INPUTS
from gec_study.study.results import Archive, PseudoCorpus, Result, StudyResults, SystemResults
from gec_study.study.trial_errors import failure_reason
from gec_study.tracking.client import existing_store
from gec_study.tracking.models.tracked import NoModel, TrackedModel
from gec_study.tracking.reader import read_study
from gec_study.user_code.projects import PROJECT
from gec_study.user_code.source import digest

Files = dict[str, bytes | Path]
CODE_SUFFIXES = (".py", ".sh", ".pl", ".yaml", ".yml", ".toml", ".cfg", ".ini")


@dataclass(frozen=True)
class _Noting:
    """An archive that notes in `stated` whatever a report asks it for."""

    archive: Archive
    stated: Stated

    def scores(self, result: Result) -> Scores:
        return self.archive.scores(result)

    def curve(self, run_id: str, key: str) -> dict[int, float]:
        return self.stated.curves.setdefault(f"{run_id}/{key}", self.archive.curve(run_id, key))

    def confidence(self, run_id: str) -> Any:
        return self.stated.confidences.setdefault(run_id, self.archive.confidence(run_id))

    def trust(self, run_id: str) -> Any:
        return self.stated.trusts.setdefault(run_id, self.archive.trust(run_id))

    def edit_pairs(self, corpus: PseudoCorpus) -> Any:
        return self.stated.pseudo_edits.setdefault(corpus.run_id, self.archive.edit_pairs(corpus))


def write_bundle(
    name: str, home: Home, path: Path, *, edits_only: bool, weights: bool
) -> list[str]:
    """Gives the names of the real sets whose sources its outputs repeat."""
    study = read_study(name, home)
    with existing_store(home) as client, TemporaryDirectory() as scratch:
        stored = StoredSteps(home.store)
        ids = (run_id for system in study.systems for run_id in system.runs.values())
        runs = {run_id: RunOrigin.of(run_id, client, stored) for run_id in ids}
        outputs, files = _outputs(study, runs, edits_only)
        stated, report_files = _stated_and_report(study, outputs, runs)
        files |= report_files | {contents.STUDY: _json(asdict(stated))}
        files |= _code(study, list(runs.values()), home)
        files |= dict(_weights(study, client, home, Path(scratch))) if weights else {}
        files |= _about(study, next(iter(runs.values()), None), home)
        write_zip(path, files)
    real = (result.basis for _, result in results_in(study) if not result.basis.says("synthetic"))
    return [] if edits_only else sorted({basis.gold for basis in real})


def _outputs(
    study: StudyResults, runs: dict[str, RunOrigin], edits_only: bool
) -> tuple[dict[str, Output], Files]:
    """An output that several metrics scored is stored once."""
    outputs: dict[str, Output] = {}
    files: Files = {}
    folders: dict[tuple[str, str], str] = {}
    for system, result in results_in(study):
        if not result.has_sentences:
            continue
        scores = study.archive.scores(result)
        lines, own = scores.hypotheses, f"{_folder(system, result)}/{_safe(result.folder)}"
        folder = folders.setdefault((result.run_id, digest(lines)), f"outputs/{own}")
        language = runs[result.run_id].record.get("language", "")
        outputs[key_of(result)] = Output(folder, digest(lines), language, scores.groups)
        if edits_only:
            files[f"{folder}/{contents.EDITS}"] = contents.as_edits(scores.sources, lines).encode()
        else:
            files[f"{folder}/{contents.HYPOTHESES}"] = "".join(
                f"{line}\n" for line in lines
            ).encode()
    return outputs, files


def _stated_and_report(
    study: StudyResults, outputs: dict[str, Output], runs: dict[str, RunOrigin]
) -> tuple[Contents, Files]:
    """The report is made from the bundle's own text, as a verifier will make it again."""
    brief = [replace(each, failure=failure_reason(each.failure)) for each in study.systems]
    top, systems = public_data(contents.as_data(replace(study, systems=brief)))
    settings = public_data({run_id: run.settings for run_id, run in runs.items()})
    versions = report.drawing_versions()
    made = Contents(contents.FORMAT, top, systems, outputs, settings, Stated(), versions)
    stated = contents.parsed(json.loads(_json(asdict(made))))
    archive = _Noting(study.archive, stated.stated)
    return stated, dict(
        report.report_files(replace(stated.results(archive.scores), archive=archive))
    )


def _code(study: StudyResults, runs: list[RunOrigin], home: Home) -> Files:
    """As at the last launch, and the scripts that steps have read, if they are unchanged."""
    kept = home.study_folder(study.name) / CODE
    paths = {path.relative_to(kept).as_posix(): path for path in kept.rglob("*") if path.is_file()}
    if not paths:
        warn(
            "The bundle has no study file, since the home has no copy of it. Run the study from "
            "its file once more, which trains nothing.",
            GecStudyWarning,
            1,
        )
    keys = {key for run in runs for key in run.record.get("steps", ())}
    manifests = runs[0].manifests(*keys).values() if runs else ()
    for record in (InputRecord.from_json(each[INPUTS]) for each in manifests if INPUTS in each):
        for read, before in record.fingerprints.items():
            inside = read.name.startswith(f"{PROJECT}/") and read.name.endswith(CODE_SUFFIXES)
            if read.kind != "file" or not inside or before == "absent":
                continue
            here, name = (
                Anchors(record.project).here(read.name),
                read.name.removeprefix(f"{PROJECT}/"),
            )
            if fingerprint(read._replace(name=here)) == before:
                paths.setdefault(name, Path(here))
            elif name not in paths:
                warn(
                    f"{name} has changed since the study read it, and is left out.",
                    GecStudyWarning,
                    1,
                )
    texts = {name: path.read_text("utf-8", errors="replace") for name, path in paths.items()}
    return {f"{CODE}/{name}": public_text(text).encode() for name, text in texts.items()}


def _weights(
    study: StudyResults, client: MlflowClient, home: Home, scratch: Path
) -> Iterator[tuple[str, bytes | Path]]:
    """Of the best seed of each system in the main table."""
    for system in compared(study):
        with suppress(NoModel):
            tracked = TrackedModel.best_seed(study, system)
            name = _folder(system, tracked.result)
            for checkpoint in tracked.fetch(client, home, scratch / name).checkpoints[:1]:
                for path in (each for each in checkpoint.rglob("*") if each.is_file()):
                    is_ours = path.name in ("config.json", "summary.json") or path.suffix == ".py"
                    content = public_text(path.read_text("utf-8")).encode() if is_ours else path
                    yield f"{WEIGHTS}{name}/{path.relative_to(checkpoint).as_posix()}", content


def _about(study: StudyResults, run: RunOrigin | None, home: Home) -> Files:
    versions = study.provenance | {"your commit": run.commit if run else ""}
    versions["command"] = home.journal(study.name).facts.get("command", "")
    lines = "".join(f"{name}: {value}\n" for name, value in versions.items() if value)
    readme = resources.files(__package__).joinpath("readme.txt").read_bytes()
    return {"environment.txt": public_text(lines).encode(), "README.txt": readme}


def _folder(system: SystemResults, result: Result) -> str:
    seed = "" if result.seed is None else f"-seed-{result.seed}"
    return f"{_safe(public_text(system.name)).replace('/', '-')[:60]}{seed}-{result.run_id[:8]}"


def _safe(name: str) -> str:
    return re.sub(r"[^\w/]+", "-", name).strip("-/") or "-"


def _json(data: object) -> bytes:
    return json.dumps(data, indent=1, ensure_ascii=False, default=str).encode()
