"""Keeps each built step in a folder named by its key."""

import json
import os
import shutil
import socket
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from warnings import warn

from gec_study.credentials import masked, masked_data, without_known
from gec_study.durable import commit
from gec_study.errors import GecStudyError, GecStudyWarning
from gec_study.inputs.fingerprints import Input
from gec_study.inputs.record import InputRecord
from gec_study.inputs.recording import Recording
from gec_study.inputs.subject import read_log
from gec_study.steps.damage import MANIFEST as MANIFEST
from gec_study.steps.damage import (
    damaged_file,
    damaged_progress,
    list_files,
    looks_whole,
    read_manifest,
)
from gec_study.steps.description import content_hash
from gec_study.steps.locks import locked
from gec_study.steps.provenance import code_commit, hardware, library_versions
from gec_study.steps.step import Facts, Step, Work
from gec_study.steps.variants import INPUTS, Variants
from gec_study.user_code.trust import trusting_code

DAMAGED = "damaged"
LARGEST_SEARCHED = 2**26
Monitoring = Callable[[Work], AbstractContextManager[object]]


class Store:
    """`Store("store").build(step)` builds a step without a study, and gives its folder.

    Each call looks at the inputs of users' code anew, unless it is given `variants` to go by.
    """

    def __init__(self, root: str | os.PathLike[str], variants: Variants | None = None) -> None:
        self.root, self._variants = Path(root).expanduser(), variants

    @property
    def variants(self) -> Variants:
        return self._variants or Variants(self.root)

    def fixed_for(self, steps: list[Step]) -> "Store":
        """One in which these steps, and those before them, keep the keys that they have now."""
        return Store(self.root, self.variants.fixed_for(steps))

    def key(self, step: Step) -> str:
        return self.variants.key(step)

    def path(self, step: Step) -> Path:
        return self.root / self.key(step)

    def partial_path(self, step: Step) -> Path:
        return self.root / f"{self.key(step)}.partial"

    def has(self, step: Step) -> bool:
        """A damaged step counts as missing."""
        folder = self.path(step)
        if not folder.is_dir():
            return False
        return looks_whole(folder) or self._is_whole(step)

    def manifest(self, step: Step) -> Facts:
        if (manifest := read_manifest(self.path(step))) is None:
            raise GecStudyError(
                f"'{step.label}' is not built in {self.root}, or its {MANIFEST} is damaged. "
                "Build it, or run its study again."
            )
        return manifest

    def build(
        self,
        step: Step,
        device: str = "cpu",
        save_every: float = 120,
        *,
        processes: int = 1,
        after_epoch: Callable[[int, float], None] | None = None,
        monitor: Monitoring = nullcontext,
    ) -> Path:
        """Build what is missing of the step and its dependencies. A failure is never kept.

        `monitor` is entered around the build of each step that runs a model or a system.
        """
        store = Store(self.root, self.variants)
        while not store._is_whole(step):
            for dependency in step.dependencies():
                store.build(dependency, device, save_every, processes=processes, monitor=monitor)
            with locked(self.root / "locks" / (key := store.key(step))):
                if store.key(step) == key and not store._is_whole(step):
                    folder, path = store.partial_path(step), store.fixed_for([step]).path
                    work = Work(folder, path, device, save_every, processes, after_epoch)
                    store._make(step, work, monitor if step.uses_gpu else nullcontext)
                    break
        return store.path(step)

    def _is_whole(self, step: Step) -> bool:
        folder = self.path(step)
        if not folder.is_dir():
            return False
        if name := damaged_file(folder):
            _warn_once(
                f"{folder / name} is damaged or missing, so '{step.label}' will be built again. "
                f"Its old folder is then kept in {self.root / DAMAGED}."
            )
        return name is None

    def _set_aside(self, folder: Path) -> Path:
        aside = self.root / DAMAGED / f"{folder.name}-{time.time_ns()}"
        aside.parent.mkdir(exist_ok=True)
        return folder.rename(aside)

    def _clear_the_way(self, step: Step) -> list[str]:
        """Gives notes for the user."""
        begun = self.partial_path(step)
        if self.path(step).exists():
            self._set_aside(self.path(step))
        if begun.exists() and not step.resumes:
            shutil.rmtree(begun)
        elif name := damaged_progress(begun):
            note = (
                f"'{step.label}' started again from the beginning, because its {name} was "
                f"damaged. The old files are in {self._set_aside(begun)}."
            )
            _warn_once(note)
            return [note]
        return []

    def _make(self, step: Step, work: Work, monitor: Monitoring) -> None:
        _refuse_changed_inputs(step)
        notes = self._clear_the_way(step)
        work.folder.mkdir(exist_ok=True)
        began, cpu_began = time.time(), time.process_time()
        with monitor(work):
            facts, inputs = (
                self._recorded(step, work) if step.users_parts else (step.build(work) or {}, {})
            )
        if notes:
            facts = facts | {"notes": [*notes, *facts.get("notes", [])]}
        if not step.resumes:  # a training reads other steps only, so it is sound whatever changed
            _refuse_changed_inputs(step)
        manifest = {
            "label": masked(step.label),
            "version": step.version,
            "settings": step.settings(),
            "needs": list(map(self.key, step.dependencies())),
            "facts": masked_data(facts),
            **inputs,
            "files": list_files(work.folder),
            "commit": code_commit(),
            "libraries": library_versions(),
            "node": socket.gethostname(),
            "device": (device := work.device if step.uses_gpu else "cpu"),
            "hardware": hardware(device, work.processes if step.trains else 1),
            "given_files": {masked(str(path)): content_hash(path) for path in step.given_files()},
            "began": began,
            "ended": time.time(),
            "cpu_seconds": time.process_time() - cpu_began,
        }
        (work.folder / MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="utf-8")
        self.variants.accept(step)
        commit(work.folder, self.path(step))
        for spent in self.path(step).glob("resume.*"):
            spent.unlink()

    def _recorded(self, step: Step, work: Work) -> tuple[Facts, Facts]:
        """Builds a step that runs a user's code. Gives its facts and its manifest's inputs."""
        subject, begun = self.variants.subject(step), any(work.folder.iterdir())
        if not begun:
            subject.log.unlink(missing_ok=True)
        elif record := read_log(subject.log):
            _refuse_edits(list(self.variants.changed(step, record)))
        try:
            with trusting_code(), Recording(subject) as recording:
                _refuse_changed_code(step)  # here, since it may import the user's modules
                further, save = partial(Recording, subject), recording.save_so_far
                facts = step.build(replace(work, recording=further, save_inputs=save)) or {}
            record = read_log(subject.log) or InputRecord()
            _refuse_edits(self.variants.unlike_earlier_steps(step, record))
        except Exception:
            if not step.resumes:
                subject.log.unlink(missing_ok=True)
            raise
        finally:
            _remove_credentials(work.folder)
        return facts, {INPUTS: record.to_json()}


def _remove_credentials(folder: Path) -> None:
    for path in folder.rglob("*"):
        is_own = path.is_file() and not path.is_symlink() and path.suffix != ".safetensors"
        if is_own and path.stat().st_size <= LARGEST_SEARCHED:
            content = path.read_bytes()
            if b"\0" not in content and (cleaned := without_known(content)) != content:
                path.write_bytes(cleaned)


def _refuse_edits(changed: list[Input]) -> None:
    if changed:
        raise GecStudyError(
            f"On node {socket.gethostname()}, {changed[0]} is not what it was when this study's "
            "earlier steps read it. Leave a study's files as they are while it runs."
        )


@cache
def _warn_once(message: str) -> None:
    warn(message, GecStudyWarning, stacklevel=2)


def _refuse_changed_code(step: Step) -> None:
    if changed := step.changed_code():
        raise GecStudyError(
            f"{changed[0]} on node {socket.gethostname()} is not the code that '{step.label}' was "
            "planned with. A variable that it reads has been set since, or a module that it "
            "imports inside a function differs or is absent there. Give it what varies as a "
            "setting, and import your own modules at the top of the file."
        )


def _refuse_changed_inputs(step: Step) -> None:
    if missing := [message for data in step.datasets() for message in data.missing()]:
        raise GecStudyError(f"On node {socket.gethostname()}: {missing[0]}")
    if step.fresh_key() != step.key:
        raise GecStudyError(
            f"The data, a file or the scorer of '{step.label}' on node {socket.gethostname()} is "
            "not what the study was planned with. Give every node the same files and versions, "
            "and leave them as they are while it runs."
        )
