"""Where a data set's sentences come from: files, the generator, or other data sets."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from random import Random
from typing import Literal, Protocol

from gec_study.corpora.corpus import Sentence
from gec_study.corpora.formats.reader import (
    ROW_READERS,
    Format,
    Reading,
    format_of,
    read_rows,
    stream_files,
    stream_sources,
)
from gec_study.corpora.formats.revisions import revisions
from gec_study.corpora.groups import Labels, has_published_groups, labelled, published_groups
from gec_study.corpora.named.practice import practice_sentences
from gec_study.corpora.seed_text.raw_text import files_under
from gec_study.corpora.tokens import characters
from gec_study.errors import GecStudyError
from gec_study.file_hashes import file_hash

Take = Literal["sample", "held-out", "rest"]


class Origin(Protocol):
    def missing(self) -> list[str]: ...
    def has_references(self) -> bool: ...
    def fingerprint(self) -> object:
        """JSON data that changes whenever the sentences would, and names no path."""

    def stream(self) -> Iterator[Sentence]: ...
    def stream_sources(self) -> Iterator[str]: ...


@dataclass(frozen=True)
class Files:
    """`if_missing` is a message with a place for the path. No `format` means: look at the file.

    `groups` labels the sentences; by default they have their publishers' labels, if any.
    """

    paths: tuple[Path, ...]
    reading: Reading
    format: Format | None = None
    if_missing: str = "{} does not exist. Check the path."
    groups: Labels | None = None
    is_named: bool = False

    def missing(self) -> list[str]:
        if isinstance(self.groups, Path) and not self.groups.exists():
            return [f"{self.groups} does not exist. Check the path."]
        absent = [path for path in self.paths if not path.exists()]
        return [self.if_missing.format(absent[0])] if absent else []

    def has_references(self) -> bool:
        if self.format is None and self.missing():
            return True
        if not (self.is_named or self.missing()) and self.format_name() in ROW_READERS:
            return _rows_have_references(self, _content_hash(self.paths[0]))
        if self.format_name() == "essays":
            return len(self.paths) > 1
        return self.format_name() not in ("lines", "raw")

    def fingerprint(self) -> object:
        files = files_under(self.paths) if self.format == "raw" else self.paths
        hashes = [_content_hash(one) for one in files]
        # No named set is among the files that were once misread.
        revised = [] if self.is_named else _revisions(self.paths, self.format_name(), tuple(hashes))
        return [self.format_name(), self.reading.tokenize, hashes, *revised]

    def stream(self) -> Iterator[Sentence]:
        sentences = stream_files(self.paths, self.format_name(), self.reading)
        if self.groups is None and not has_published_groups(self.paths[0].name):
            return sentences
        count = sum(1 for _ in self.stream_sources())
        labels = self.groups or published_groups(self.paths[0].name, count)
        return labelled(sentences, labels, count) if labels else sentences

    def stream_sources(self) -> Iterator[str]:
        return stream_sources(self.paths, self.format_name(), self.reading)

    def format_name(self) -> Format:
        return self.format or format_of(self.paths)


@dataclass(frozen=True)
class Practice:
    part: str

    def missing(self) -> list[str]:
        return []

    def has_references(self) -> bool:
        return self.part != "seed"

    def fingerprint(self) -> object:
        return _practice_hash(self.part)

    def stream(self) -> Iterator[Sentence]:
        return iter(practice_sentences(self.part))

    def stream_sources(self) -> Iterator[str]:
        return (sentence.source for sentence in self.stream())


@dataclass(frozen=True)
class Joined:
    parts: tuple[Origin, ...]

    def missing(self) -> list[str]:
        return list(dict.fromkeys(message for part in self.parts for message in part.missing()))

    def has_references(self) -> bool:
        return all(part.has_references() for part in self.parts)

    def fingerprint(self) -> object:
        return ["joined", [part.fingerprint() for part in self.parts]]

    def stream(self) -> Iterator[Sentence]:
        return (sentence for part in self.parts for sentence in part.stream())

    def stream_sources(self) -> Iterator[str]:
        return (source for part in self.parts for source in part.stream_sources())


@dataclass(frozen=True)
class Selection:
    """`size` random sentences of `whole`, or for "rest", those that share no source with them."""

    whole: Origin
    size: int
    seed: int
    take: Take

    def missing(self) -> list[str]:
        return self.whole.missing()

    def has_references(self) -> bool:
        return self.whole.has_references()

    def fingerprint(self) -> object:
        return [self.take, self.size, self.seed, self.whole.fingerprint()]

    def stream(self) -> Iterator[Sentence]:
        keeps = self._keeps()
        return (one for index, one in enumerate(self.whole.stream()) if keeps(index, one.source))

    def stream_sources(self) -> Iterator[str]:
        keeps = self._keeps()
        return (one for index, one in enumerate(self.whole.stream_sources()) if keeps(index, one))

    def _keeps(self) -> Callable[[int, str], bool]:
        """Tells by its index and source whether a sentence of `whole` belongs here."""
        sources = self.whole.stream_sources
        count = sum(1 for _ in sources())
        drawn = set(Random(self.seed).sample(range(count), min(self.size, count)))
        if self.take != "sample":
            held = {source for index, source in enumerate(sources()) if index in drawn}
            if count and all(source in held for source in sources()):
                raise GecStudyError(
                    f"Holding out {self.size:,} of {count:,} sentences leaves none to train on. "
                    "Hold out fewer."
                )
            if self.take == "rest":
                return lambda index, source: source not in held
        return lambda index, source: index in drawn


@dataclass(frozen=True)
class InCharacters:
    """The sentences of `words`, cut into characters. Their edits, which count words, are lost."""

    words: Origin

    def missing(self) -> list[str]:
        return self.words.missing()

    def has_references(self) -> bool:
        return self.words.has_references()

    def fingerprint(self) -> object:
        return ["in characters", self.words.fingerprint()]

    def stream(self) -> Iterator[Sentence]:
        for one in self.words.stream():
            references = tuple(map(characters, one.references))
            yield replace(
                one, source=characters(one.source), references=references, annotations=None
            )

    def stream_sources(self) -> Iterator[str]:
        return map(characters, self.words.stream_sources())


def parts_of(origin: Origin) -> tuple[Origin, ...]:
    return origin.parts if isinstance(origin, Joined) else (origin,)


def paths_of(origin: Origin) -> list[Path]:
    """Also those of the sets that it was joined or sampled from."""
    if isinstance(origin, Selection | InCharacters):
        return paths_of(origin.whole if isinstance(origin, Selection) else origin.words)
    if isinstance(origin, Joined):
        return [path for part in origin.parts for path in paths_of(part)]
    return list(origin.paths) if isinstance(origin, Files) else []


def bytes_on_disk(origin: Origin) -> int:
    paths = (path for part in parts_of(origin) if isinstance(part, Files) for path in part.paths)
    return sum(file.stat().st_size for file in files_under(paths))


@cache
def _rows_have_references(files: Files, content: str) -> bool:
    return any(row.references for row in read_rows(files.paths, files.format_name()))


@cache
def _revisions(paths: tuple[Path, ...], format: Format, content: tuple[str, ...]) -> list[str]:
    return revisions(paths, format)


def _content_hash(path: Path) -> str:
    if path.is_dir():
        raise GecStudyError(f"{path} is a folder, not a file. Check the path.")
    return file_hash(path)


@cache
def _practice_hash(part: str) -> str:
    return hashlib.sha256(repr(practice_sentences(part)).encode()).hexdigest()
