"""A study's design when it began: its kind, seeds, space, sampler and test sets."""

import json
from pathlib import Path
from typing import Any

from gec_study.corpora.lines import write_text
from gec_study.study.study import Comparison, Study

DEFINITION = "study.json"


class Definition:
    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / DEFINITION
        self._saved: dict[str, Any] = {"design": {}, "entries": {}, "tested_winners": []}
        self.exists = self._path.exists()
        if self.exists:
            self._saved = json.loads(self._path.read_bytes())

    def changes(self, study: Study | Comparison) -> dict[str, str]:
        """New conditions, more trials, further test sets and pruning are no change."""
        design, tests = _describe(study)
        changes = differences(self._saved["design"] or design, design)
        for name in tests.keys() & self._saved["entries"].keys():
            changes |= differences(self._saved["entries"][name], tests[name])
        return changes

    def save(self, study: Study | Comparison) -> None:
        self._saved["design"], tests = _describe(study)
        self._saved["entries"] |= tests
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


def _describe(study: Study | Comparison) -> tuple[dict, dict]:
    design: dict[str, Any] = {
        "kind": type(study).__name__,
        "seeds": str(study.seed_list),
        "the verdict's test set": study.tests[0].name if study.tests else None,
    }
    if isinstance(study, Study):
        design |= {f"space.{name}": repr(dimension) for name, dimension in study.space.items()}
        design |= {"sampler": study.sampler_name, "fresh_seeds": study.fresh_seeds}
    present = (test for test in study.tests if not test.missing())
    return design, {f"test {t.name}": {f"the hash of {t.name}": t.identity()} for t in present}


def differences(before: dict[str, Any], now: dict[str, Any]) -> dict[str, str]:
    return {
        name: f"was {before.get(name, 'absent')}, is now {now.get(name, 'absent')}"
        for name in before | now
        if before.get(name) != now.get(name)
    }
