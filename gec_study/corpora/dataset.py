"""A handle on a corpus, by name or by path, that reads nothing until it is asked to."""

import copy
import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import get_args

from gec_study.corpora.catalogue import (
    NAMED_SETS,
    Metric,
    Role,
    data_folder,
    how_to_get,
    named_set,
)
from gec_study.corpora.corpus import Corpus, Unit
from gec_study.corpora.formats import CORPUS_SUFFIXES, Reading
from gec_study.corpora.lines import PathLike, content_suffix
from gec_study.corpora.origins import Files, Joined, Origin, Practice, Selection, Take, parts_of
from gec_study.errors import GecStudyError


@dataclass(frozen=True, init=False, repr=False)
class Dataset:
    """`Dataset("bea-dev")`, `Dataset("gold.m2")` or `Dataset("src.txt", ["ref0.txt", "ref1.txt"])`.

    Paths and $GEC_STUDY_DATA are fixed on construction, so it means the same in another process.
    """

    name: str
    origin: Origin
    unit: Unit
    language: str
    role: Role | None
    metric: Metric
    official: bool
    synthetic: bool

    def __init__(
        self,
        name_or_path: PathLike,
        references: PathLike | Sequence[PathLike] = (),
        *,
        unit: Unit | None = None,
        language: str | None = None,
        role: Role | None = None,
        metric: Metric | None = None,
        tokenize: bool = False,
    ) -> None:
        for setting, value, kind in (
            ("unit", unit, Unit),
            ("role", role, Role),
            ("metric", metric, Metric),
        ):
            if value is not None and value not in get_args(kind):
                raise GecStudyError(f"Unknown {setting} {value!r}. Use one of {get_args(kind)}.")
        if isinstance(references, str | os.PathLike):
            references = [references]
        if not references and _is_name(name_or_path):
            name = str(name_or_path)
            entry = named_set(name)
            if (unit or entry.unit, language or entry.language) != (entry.unit, entry.language):
                raise GecStudyError(
                    f"{name} has the unit {entry.unit!r} and the language {entry.language!r}. "
                    "Leave both out, or give the path of a file of your own."
                )
            origin = _named_origin(name)
            vars(self).update(
                name=name,
                origin=origin,
                unit=entry.unit,
                language=entry.language,
                role=role or entry.role,
                metric=metric or entry.metric,
                official=entry.official and metric in (None, entry.metric),
                synthetic=isinstance(origin, Practice),
            )
        else:
            paths = tuple(
                Path(path).expanduser().absolute() for path in (name_or_path, *references)
            )
            raw = (
                role == "seed"
                and not references
                and content_suffix(paths[0]) not in CORPUS_SUFFIXES
            )
            unit = unit or "word"
            language = language or ("zh" if unit == "char" else "en")
            vars(self).update(
                name=paths[0].name,
                origin=Files(paths, Reading(unit, language, tokenize), "raw" if raw else None),
                unit=unit,
                language=language,
                role=role,
                metric=metric or ("errant" if language == "en" else "m2"),
                official=True,
                synthetic=False,
            )

    def __repr__(self) -> str:
        return f"Dataset({self.name!r})"

    @property
    def has_references(self) -> bool:
        return self.origin.has_references()

    def missing(self) -> list[str]:
        """One message, with its remedy, for each part that is absent."""
        return self.origin.missing()

    def identity(self) -> str:
        """A hash of the content and of how it is read; the same wherever the files lie."""
        self._require()
        described = json.dumps([self.origin.fingerprint(), self.unit, self.language])
        return hashlib.sha256(described.encode()).hexdigest()

    def load(self) -> Corpus:
        return _load(self, self.identity())

    def stream_sources(self) -> Iterator[str]:
        self._require()
        return self.origin.stream_sources()

    def sample(self, n: int, seed: int = 0) -> "Dataset":
        """`n` random sentences in their original order, or all if there are no more."""
        return self._select(n, seed, "sample", self.role)

    def hold_out(self, n: int, seed: int = 0) -> tuple["Dataset", "Dataset"]:
        """The rest, and `n` random sentences as a dev set. No source stands in both."""
        return self._select(n, seed, "rest", self.role), self._select(n, seed, "held-out", "dev")

    def __add__(self, other: "Dataset") -> "Dataset":
        if (self.unit, self.language) != (other.unit, other.language):
            raise GecStudyError(
                f"{self.name} ({self.language}, by {self.unit}) cannot be joined with {other.name} "
                f"({other.language}, by {other.unit}). Join sets of one language and unit."
            )
        return self._with(
            name=f"{self.name}+{other.name}",
            origin=Joined((*parts_of(self.origin), *parts_of(other.origin))),
            # Test data stays marked as such, whatever it is joined with.
            role="test" if "test" in (self.role, other.role) else self.role or other.role,
            official=self.official and other.official and self.metric == other.metric,
            synthetic=self.synthetic or other.synthetic,
        )

    def _select(self, n: int, seed: int, take: Take, role: Role | None) -> "Dataset":
        if n < 1 or n != int(n):
            raise GecStudyError(f"Cannot take {n} sentences of {self.name}. Ask for 1 or more.")
        label = f"without {n}" if take == "rest" else f"{take} {n}"
        origin = Selection(self.origin, int(n), int(seed), take)
        return self._with(name=f"{self.name}[{label}]", origin=origin, role=role)

    def _with(self, **changes: object) -> "Dataset":
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed

    def _require(self) -> None:
        if missing := self.missing():
            raise GecStudyError("\n".join(missing))


@lru_cache(maxsize=6)
def _load(dataset: Dataset, identity: str) -> Corpus:
    return Corpus(dataset.name, dataset.origin.read(), dataset.unit, dataset.language)


def _is_name(text: PathLike) -> bool:
    if not isinstance(text, str):
        return False
    return text in NAMED_SETS or not (set(text) & {".", "/", os.sep} or Path(text).exists())


def _named_origin(name: str) -> Origin:
    entry = NAMED_SETS[name]
    if entry.joins:
        return Joined(tuple(_named_origin(part) for part in entry.joins))
    if entry.release is None:
        return Practice(entry.role)
    paths = tuple(data_folder() / entry.release.folder / file for file in entry.files)
    if_missing = (
        f"{name} is missing: there is no {{}}. {how_to_get(name, entry.release)}, "
        "or set GEC_STUDY_DATA to the folder that holds your corpora."
    )
    return Files(paths, Reading(entry.unit, entry.language), entry.format, if_missing)
