"""A handle on a corpus, by name or by path, that reads nothing until it is asked to."""

import copy
import hashlib
import json
import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import get_args

from gec_study.corpora.corpus import Corpus, Sentence, Unit
from gec_study.corpora.formats.essays import SOURCE_NAME
from gec_study.corpora.formats.reader import CORPUS_SUFFIXES, ChosenFormat, Reading
from gec_study.corpora.groups import groups_of
from gec_study.corpora.language import may_be_english
from gec_study.corpora.lines import PathLike, content_suffix
from gec_study.corpora.named.catalogue import NAMED_SETS, Role, named_origin, named_set
from gec_study.corpora.origins import (
    Files,
    InCharacters,
    Joined,
    Origin,
    Practice,
    Selection,
    Take,
    parts_of,
    paths_of,
)
from gec_study.errors import GecStudyError, NotHere
from gec_study.type_checks import check_types

LINES_FOR_LANGUAGE = 500


@dataclass(frozen=True, init=False, repr=False)
class Dataset:
    """`Dataset("bea-dev")`, `Dataset("gold.m2")` or `Dataset("src.txt", ["ref0.txt", "ref1.txt"])`.

    Paths and $GEC_STUDY_DATA are fixed on construction, so it means the same in another process.
    `groups` gives each sentence a label: a file with one on each line, or a list.
    `format` is needed only where a message asks for it. `name` is what MLflow's keys and the report
    call your files, which by default is the first file's name.
    """

    name: str
    origin: Origin
    unit: Unit
    language: str
    role: Role | None
    metric: str
    official: bool
    synthetic: bool
    # Whether English was assumed, because neither a language nor a metric was given.
    assumes_english: bool = field(default=False, compare=False)

    def __init__(
        self,
        name_or_path: PathLike,
        references: PathLike | Sequence[PathLike] = (),
        *,
        unit: Unit | None = None,
        language: str | None = None,
        role: Role | None = None,
        metric: str | None = None,
        tokenize: bool = False,
        groups: PathLike | Sequence[object] | None = None,
        format: ChosenFormat | None = None,
        name: str | None = None,
    ) -> None:
        check_types("Dataset", Dataset.__init__, locals())
        stated = language is not None or metric is not None or _is_name(name_or_path)
        own_name = name
        if name is not None and (not name.strip() or name in NAMED_SETS or _is_name(name_or_path)):
            raise GecStudyError(
                f"Dataset: name is {name!r}. Give your own files a name that no named set has."
            )
        if isinstance(references, str | os.PathLike):
            references = [references]
        if not references and _is_name(name_or_path):
            name = str(name_or_path)
            entry, origin = named_set(name), named_origin(name)
            agrees = unit in (None, entry.unit) and language in (None, entry.language)
            if tokenize or format or not agrees:
                raise GecStudyError(
                    f"{name} comes tokenised, with the unit {entry.unit!r} and the language "
                    f"{entry.language!r}. Leave those settings out."
                )
            unit, language, role = entry.unit, entry.language, role or entry.role
            official = entry.official and metric in (None, entry.metric)
            metric = metric or entry.metric
        else:
            paths = [Path(path).expanduser().absolute() for path in (name_or_path, *references)]
            name, official = paths[0].name, True
            if multigec := SOURCE_NAME.fullmatch(name):
                language, metric = language or multigec[1], metric or "gleu"
            unit, language = unit or "word", language or ("zh" if unit == "char" else "en")
            metric = metric or ("errant" if language == "en" else "m2")
            raw = role == "seed" and len(paths) == 1
            raw &= content_suffix(paths[0]) not in CORPUS_SUFFIXES
            if format not in (None, *get_args(ChosenFormat)) or (format and references):
                formats = ", ".join(get_args(ChosenFormat))
                raise GecStudyError(f"A format is for a single file, and is one of {formats}.")
            reading = Reading(unit, language, tokenize)
            origin = Files(tuple(paths), reading, format or ("raw" if raw else None))
        if groups is not None:
            origin = _with_groups(name, origin, groups)
        vars(self).update(
            name=own_name or name, origin=origin, unit=unit, language=language, role=role
        )
        vars(self).update(metric=metric, official=official, synthetic=isinstance(origin, Practice))
        vars(self).update(assumes_english=language == "en" and not stated)

    def __repr__(self) -> str:
        return f"Dataset({self.name!r})"

    @property
    def has_references(self) -> bool:
        return self.origin.has_references()

    def missing(self) -> list[str]:
        """One message, with its remedy, for each part that is absent."""
        return self.origin.missing()

    @property
    def files(self) -> Files | None:
        """Its origin, if it is read from files as they stand."""
        return self.origin if isinstance(self.origin, Files) else None

    @property
    def paths(self) -> list[Path]:
        return paths_of(self.origin)

    @property
    def origins(self) -> list[Origin]:
        """Its own, and then that of each set that it is a sample of."""
        found = [self.origin]
        while isinstance(last := found[-1], Selection):
            found.append(last.whole)
        return found

    @property
    def is_part(self) -> bool:
        """Whether it, or a set that was joined into it, is a sample or a side of a hold-out."""
        origin = (self.in_words() or self).origin
        return any(isinstance(part, Selection) for part in parts_of(origin))

    @property
    def is_split_here(self) -> bool:
        """Whether some of its sentences come from essays that gec-study splits."""
        parts = (part for origin in self.origins for part in parts_of(origin))
        return any(isinstance(part, Files) and part.format_name() == "edited" for part in parts)

    def _gec_hashed(self) -> str:
        return self.name if self.missing() else self.identity()

    def check_language(self) -> None:
        if not self.assumes_english or self.missing():
            return
        with warnings.catch_warnings(action="ignore"):  # they come again when it is read properly
            opening = list(islice(self.stream_sources(), LINES_FOR_LANGUAGE))
        if not may_be_english(opening):
            raise GecStudyError(
                f"{self.name} does not look like English, which is assumed. Give its language, as "
                "in Dataset(..., language='uk'); or language='en' if it is English."
            )

    def identity(self) -> str:
        """A hash of the content and of how it is read; the same wherever the files lie."""
        self._require()
        described = json.dumps([self.origin.fingerprint(), self.unit, self.language])
        return hashlib.sha256(described.encode()).hexdigest()

    def load(self) -> Corpus:
        """The whole corpus. Each of its `sentences` has a `source` and `references`."""
        return _load(self, self.identity())

    def stream(self) -> Iterator[Sentence]:
        """The sentences of `load`, one at a time, for a corpus of any size."""
        self._require()
        return self.origin.stream()

    def groups(self) -> tuple[str, ...]:
        """Each sentence's label, or nothing if the set has no groups."""
        return groups_of(self.load().sentences)

    def stream_sources(self) -> Iterator[str]:
        self._require()
        return self.origin.stream_sources()

    def sample(self, n: int, seed: int = 0) -> "Dataset":
        """`n` random sentences in their original order, or all if there are no more."""
        return self._select(n, seed, "sample", self.role)

    def hold_out(self, n: int, seed: int = 0) -> tuple["Dataset", "Dataset"]:
        """The rest, and `n` random sentences as a dev set. No source stands in both."""
        return self._select(n, seed, "rest", self.role), self._select(n, seed, "held-out", "dev")

    def in_characters(self) -> "Dataset":
        """A Chinese set over words, for a model of characters. `Score` still counts words."""
        if (self.language, self.unit) != ("zh", "word"):
            raise GecStudyError(f"{self.name} is not Chinese in words. Leave out in_characters().")
        return self._with(origin=InCharacters(self.origin), unit="char")

    def in_words(self) -> "Dataset | None":
        """The set that `in_characters` made this one from."""
        if isinstance(self.origin, InCharacters):
            return self._with(origin=self.origin.words, unit="word")
        return None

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
            assumes_english=self.assumes_english or other.assumes_english,
        )

    def _select(self, n: int, seed: int, take: Take, role: Role | None) -> "Dataset":
        if n < 1 or n != int(n):
            raise GecStudyError(f"Cannot take {n} sentences of {self.name}. Ask for 1 or more.")
        if words := self.in_words():
            return words._select(n, seed, take, role).in_characters()
        label = f"without {n}" if take == "rest" else f"{take} {n}"
        origin = Selection(self.origin, int(n), int(seed), take)
        return self._with(name=f"{self.name}[{label}]", origin=origin, role=role)

    def _with(self, **changes: object) -> "Dataset":
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed

    def _require(self) -> None:
        if missing := self.missing():
            raise NotHere("\n".join(missing))


@lru_cache(maxsize=6)
def _load(dataset: Dataset, identity: str) -> Corpus:
    return Corpus(dataset.name, tuple(dataset.origin.stream()), dataset.unit, dataset.language)


def _with_groups(name: str, origin: Origin, groups: PathLike | Sequence[object]) -> Files:
    if not isinstance(origin, Files):
        raise GecStudyError(f"{name} is generated or joined from other sets, and takes no groups.")
    if isinstance(groups, str | os.PathLike):
        return replace(origin, groups=Path(groups).expanduser().absolute())
    return replace(origin, groups=tuple(map(str, groups)))


def _is_name(text: PathLike) -> bool:
    if not isinstance(text, str):
        return False
    return text in NAMED_SETS or not (set(text) & {".", "/", os.sep} or Path(text).exists())
