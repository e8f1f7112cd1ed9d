"""Finds the key under which a step is stored, given the files and variables that it would read.

A step's own `key` covers what is known before it runs. If it runs a user's code, what that read is
logged under `inputs/`. While a log's inputs are as they were, its result is the one to use.
Otherwise the step gets a further key, and so do all steps after it.
"""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from gec_study.errors import GecStudyError
from gec_study.inputs.fingerprints import Input
from gec_study.inputs.record import Fingerprints, InputRecord, WrittenFiles, as_rows
from gec_study.inputs.recording import adopt
from gec_study.inputs.subject import Subject, read_log
from gec_study.steps.damage import read_manifest
from gec_study.steps.step import Step, upstream_first
from gec_study.user_code.source import digest

INPUTS, WRITTEN = "inputs", "written.jsonl"
MOST_REBUILDS = 2


@dataclass
class Variants:
    """It remembers its answers, so that a running study keeps its keys."""

    root: Path
    # By each step's own key.
    keys: dict[str, str] = field(default_factory=dict)
    # Steps that another process may yet build from other inputs.
    unchecked: set[str] = field(default_factory=set)
    # What the steps in use have read, with the project that their paths start from.
    seen: dict[tuple[str, Input], object] = field(default_factory=dict)
    # How often each step's result was out of date as soon as it was built.
    outdated: Counter[str] = field(default_factory=Counter)

    def key(self, step: Step) -> str:
        if step.key in self.unchecked and (self.root / self.keys[step.key]).is_dir():
            self.unchecked.remove(step.key)
            if self._choose(step) != self.keys[step.key]:
                self._refuse_endless_rebuilds(step)
                self.keys.clear()
                self.unchecked.clear()
        return self._key(step)

    def fixed_for(self, steps: list[Step]) -> "Variants":
        """For a worker, which builds under the keys that the driver chose."""
        keys = {step.key: self.key(step) for step in upstream_first(steps)}
        return Variants(self.root, keys, set(), dict(self.seen))

    def accept(self, step: Step) -> None:
        """Call it when this process has built the step."""
        self.unchecked.discard(step.key)

    def changed_inputs(self, step: Step) -> list[str]:
        """Those for which it is not built, or not as it was at another time."""
        records = self._records(step).values() if step.users_parts else ()
        return sorted({str(read) for record in records for read in self.changed(step, record)})

    def changed(self, step: Step, record: InputRecord) -> Fingerprints:
        return record.changed(_project(step), WrittenFiles(self._written_log))

    def unlike_earlier_steps(self, step: Step, record: InputRecord) -> list[Input]:
        """Inputs of a new build that were otherwise when the steps in use read them."""
        project = _project(step)
        earlier = {r: self.seen.get((project, r), now) for r, now in record.fingerprints.items()}
        differing = {r: value for r, value in earlier.items() if value != record.fingerprints[r]}
        return sorted(self.changed(step, InputRecord(differing, project)))

    def subject(self, step: Step, key: str | None = None) -> Subject:
        parts = step.users_parts
        programs = [program for part in parts for program in part.programs]
        covered = [path for part in parts for path in part.paths]
        covered += [path for program in programs for path in program.files_in_key()]
        return Subject(
            code=[each.value for part in parts for each in part.code],
            commands=[(each.words(), Path(each.cwd)) for each in programs],
            texts=[text for part in parts for text in part.texts],
            project=_project(step),
            covered=[str(path.absolute()) for path in (self.root, *covered)],
            log=self.root / INPUTS / self._first_key(step) / f"{key or self._key(step)}.jsonl",
            written_log=self._written_log,
        )

    def _refuse_endless_rebuilds(self, step: Step) -> None:
        self.outdated[step.key] += 1
        if self.outdated[step.key] > MOST_REBUILDS:
            changed = ", ".join(self.changed_inputs(step)[:3])
            raise GecStudyError(
                f"'{step.label}' reads something that is different after every build: {changed}. "
                "Stop what changes it, or give the step a copy."
            )

    @property
    def _written_log(self) -> Path:
        return self.root / INPUTS / WRITTEN

    def _key(self, step: Step) -> str:
        if step.key not in self.keys:
            self.keys[step.key] = key = self._choose(step)
            if step.users_parts and not (self.root / key).is_dir():
                self.unchecked.add(step.key)
        return self.keys[step.key]

    def _first_key(self, step: Step) -> str:
        """Its own key, unless a step before it is not under its own."""
        needs = {need.key: self._key(need) for need in step.dependencies()}
        others = sorted(key for own, key in needs.items() if key != own)
        return _further_key(step.key, others) if others else step.key

    def _choose(self, step: Step) -> str:
        first = self._first_key(step)
        if not step.users_parts:
            return first
        changed: Fingerprints = {}
        records = self._records(step)
        for key in sorted(records, key=lambda key: not (self.root / key).is_dir()):
            if not (own := self.changed(step, records[key])):
                reads = records[key].fingerprints.items()
                self.seen = {(_project(step), read): value for read, value in reads} | self.seen
                return key
            changed |= own
        return _further_key(first, as_rows(changed)) if changed else first

    def _records(self, step: Step) -> dict[str, InputRecord]:
        """By key. A log outlasts its step's folder, since later steps still stand on that key."""
        first = self._first_key(step)
        logs = sorted((self.root / INPUTS / first).glob("*.jsonl"))
        records = {log.stem: record for log in logs if (record := read_log(log))}
        for key in {first, *(log.stem for log in logs)}:
            manifest = read_manifest(self.root / key)
            if manifest and INPUTS in manifest:
                records[key] = InputRecord.from_json(manifest[INPUTS])
            elif manifest and key not in records:
                subject = self.subject(step, key)
                with suppress(PermissionError):
                    adopt(subject, manifest["ended"])
                records[key] = read_log(subject.log) or InputRecord()
        return records


def _project(step: Step) -> str:
    return step.users_parts[0].project


def _further_key(key: str, difference: object) -> str:
    return f"{key.rpartition('-')[0]}-{digest(key, json.dumps(difference))[:20]}"
