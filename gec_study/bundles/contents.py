"""What a bundle states: a study's results, and all else that its report is made from."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from pydantic import TypeAdapter, ValidationError

from gec_study.bundles.container import Bundle
from gec_study.combining.learning import Trust
from gec_study.decoding.edit_confidence import ScoredEdit, applied
from gec_study.errors import GecStudyError
from gec_study.scoring.annotation.plain_annotator import plain_edits
from gec_study.scoring.scores import Scores
from gec_study.study.results import EditPairs, PseudoCorpus, Result, StudyResults, SystemResults

FORMAT, STUDY = 1, "study.json"
HYPOTHESES, EDITS = "hypotheses.txt", "edits.jsonl"


@dataclass(frozen=True)
class Output:
    """`folder` holds its file. `sha256` is that of its lines, in either form."""

    folder: str
    sha256: str
    language: str
    groups: tuple[str, ...] = ()


@dataclass
class Stated:
    """What a report shows that no output can prove. Keys start with a run's id."""

    curves: dict[str, dict[int, float]] = field(default_factory=dict)
    confidences: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    trusts: dict[str, list[Trust]] = field(default_factory=dict)
    pseudo_edits: dict[str, dict[str, EditPairs]] = field(default_factory=dict)


@dataclass
class Contents:
    """`study` has all of a StudyResults but its systems and archive."""

    format: int
    study: dict[str, Any]
    systems: list[dict[str, Any]]
    # By `key_of` each result.
    outputs: dict[str, Output]
    # By run: every setting behind its score, with the hashes of its data and code.
    settings: dict[str, dict[str, Any]]
    stated: Stated
    # Of the libraries that drew its report.
    versions: dict[str, str]

    def results(self, scores: Callable[[Result], Scores]) -> StudyResults:
        systems = _validated(list[SystemResults], list(map(_with_seeds_as_keys, self.systems)))
        own = {f.name: f.type for f in fields(StudyResults) if f.name not in ("systems", "archive")}
        values = {name: _validated(own[name], v) for name, v in self.study.items() if name in own}
        return StudyResults(**values, systems=systems, archive=StatedArchive(self.stated, scores))


@dataclass(frozen=True)
class StatedArchive:
    stated: Stated
    scores: Callable[[Result], Scores]

    def curve(self, run_id: str, key: str) -> dict[int, float]:
        return self.stated.curves.get(f"{run_id}/{key}", {})

    def confidence(self, run_id: str) -> dict[str, list[float]]:
        return self.stated.confidences.get(run_id, {})

    def trust(self, run_id: str) -> list[Trust]:
        return self.stated.trusts.get(run_id, [])

    def edit_pairs(self, corpus: PseudoCorpus) -> dict[str, EditPairs]:
        return self.stated.pseudo_edits.get(corpus.run_id, {})


def key_of(result: Result) -> str:
    return f"{result.run_id}/{result.folder}"


def results_in(study: StudyResults) -> list[tuple[SystemResults, Result]]:
    return [(s, result) for s in study.systems for found in s.results.values() for result in found]


def as_data(study: StudyResults) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """JSON has only text as keys, so what is by seed becomes a list of pairs."""
    top = asdict(replace(study, systems=[], archive=None, mlflow_url=""))  # type: ignore[arg-type]
    systems = [asdict(system) for system in study.systems]
    pairs = [
        each | {name: list(each[name].items()) for name in ("runs", "pseudo")} for each in systems
    ]
    return {name: value for name, value in top.items() if name not in ("systems", "archive")}, pairs


def _with_seeds_as_keys(system: dict[str, Any]) -> dict[str, Any]:
    return system | {name: dict(system[name]) for name in ("runs", "pseudo")}


def read_contents(bundle: Bundle) -> Contents:
    data = bundle.json(STUDY)
    if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > FORMAT:
        raise GecStudyError(f"A later release wrote {bundle.path}. Upgrade gec-study.")
    return parsed(data)


def parsed(data: object) -> Contents:
    return _validated(Contents, data)


def _validated(kind: Any, data: object) -> Any:
    try:
        return TypeAdapter(kind).validate_python(data)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise GecStudyError(
            f"The bundle's {STUDY} is damaged at {where}: {first['msg']}."
        ) from None


def as_edits(sources: Sequence[str], outputs: Sequence[str]) -> str:
    """A line for each sentence, with the start, end and correction of each edit."""
    rows = (
        [[e.start, e.end, e.correction] for e in plain_edits(*pair)]
        for pair in zip(sources, outputs, strict=True)
    )
    return "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows)


def read_output(bundle: Bundle, output: Output, sources: Sequence[str]) -> list[str]:
    whole = f"{output.folder}/{HYPOTHESES}" in bundle.names
    name = f"{output.folder}/{HYPOTHESES if whole else EDITS}"
    lines = re.split(r"\r?\n", bundle.text(name).removesuffix("\n"))
    if len(lines) != len(sources):
        raise GecStudyError(f"{name} has {len(lines):,} lines for {len(sources):,} sentences")
    if whole:
        return lines
    try:
        rows = map(TypeAdapter(list[tuple[int, int, str]]).validate_json, lines)
        pairs = zip(sources, rows, strict=True)
        return [applied(source, [ScoredEdit(*edit) for edit in row]) for source, row in pairs]
    except ValidationError:
        raise GecStudyError(f"{name} holds something other than edits") from None
