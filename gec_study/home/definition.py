"""What a study was when it began, so that it is never continued as something else."""

import json
from pathlib import Path
from typing import Any

from gec_study.corpora.lines import write_text
from gec_study.errors import GecStudyError
from gec_study.steps.step import flatten
from gec_study.study.entry import Entry
from gec_study.study.study import Comparison, Study

SHOWN_CHANGES = 8


class Definition:
    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / "study.json"
        self._saved: dict[str, Any] = {"design": {}, "entries": {}, "tested_winners": []}
        self.exists = self._path.exists()
        if self.exists:
            self._saved = json.loads(self._path.read_bytes())

    def refuse_changes(self, study: Study | Comparison, samples: list[Entry]) -> None:
        """New conditions, more trials, further test sets and pruning are no change."""
        design, entries = _describe(study, samples)
        changes = _changes(self._saved["design"] or design, design)
        if not changes:
            for name in entries.keys() & self._saved["entries"].keys():
                changes |= _changes(self._saved["entries"][name], entries[name])
        if changes:
            shortest = sorted(changes, key=lambda name: (name.count("."), name))[:SHOWN_CHANGES]
            raise GecStudyError(
                f"The study {study.name} began with other settings, and its trials would not be "
                "comparable with new ones:\n"
                + "".join(f"  {name}: {changes[name]}\n" for name in shortest)
                + "Undo the change, or pass --name to start another study, which reuses every "
                "cached step."
            )

    def save(self, study: Study | Comparison, samples: list[Entry]) -> None:
        self._saved["design"], entries = _describe(study, samples)
        self._saved["entries"] |= entries
        self._saved["revision"] = study.revision
        self._write()

    @property
    def revision(self) -> int:
        return self._saved.get("revision", 1)

    @property
    def tested_winners(self) -> list[str]:
        return self._saved["tested_winners"]

    def note_tested(self, winner: str) -> None:
        if winner not in self.tested_winners:
            self.tested_winners.append(winner)
            self._write()

    def _write(self) -> None:
        write_text(self._path, json.dumps(self._saved, indent=2))


def _describe(study: Study | Comparison, samples: list[Entry]) -> tuple[dict, dict]:
    design: dict[str, Any] = {
        "kind": type(study).__name__,
        "seeds": str(study.seed_list),
        "the verdict's test set": study.tests[0].name if study.tests else None,
    }
    if isinstance(study, Study):
        design |= {f"space.{name}": repr(dimension) for name, dimension in study.space.items()}
        design |= {"sampler": study.sampler, "fresh_seeds": study.fresh_seeds}
    present = (test for test in study.tests if not test.missing())
    entries = {f"test {t.name}": {f"the hash of {t.name}": t.identity()} for t in present}
    for entry in samples:
        settings = flatten(next(iter(entry.runs.values())).dev.settings())
        entries[entry.name] = {
            name.removeprefix("output.").removeprefix("model."): value
            for name, value in settings.items()
            # A data set is its content, whatever its file is called.
            if not name.endswith(".name")
        }
    return design, entries


def _changes(before: dict[str, Any], now: dict[str, Any]) -> dict[str, str]:
    return {
        name: f"was {before.get(name, 'absent')}, is now {now.get(name, 'absent')}"
        for name in before | now
        if before.get(name) != now.get(name)
    }
