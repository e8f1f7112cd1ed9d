"""A tagger's tokeniser: subwords on the way in, and edit tags on the way out."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, chain
from pathlib import Path

from gec_study.models.pieces import Cut, Labels, Pieces
from gec_study.models.subwords import END, START, UNKNOWN
from gec_study.models.tagger.tags import KEEP, TagSet

FILE = "tags.json"


@dataclass(frozen=True)
class EditTags(Labels):
    size: int

    def learn(self, pairs: Iterable[tuple[str, str]], folder: Path) -> int:
        _write(tags := TagSet.learn(pairs, self.size), folder)
        return len(tags)

    def load(self, folder: Path, subwords: Pieces) -> "TagPieces":
        return TagPieces(subwords, TagSet(json.loads((folder / FILE).read_bytes())))


class TagPieces(Pieces):
    """START stands for the sentence's start. A word's tag is at its first subword."""

    def __init__(self, subwords: Pieces, tags: TagSet) -> None:
        self.subwords, self.tags, self.unit = subwords, tags, subwords.unit
        self._word_ids = lru_cache(2**17)(lambda word: subwords.word_ids(word) or [UNKNOWN])

    def __len__(self) -> int:
        return len(self.subwords)

    def save(self, folder: Path) -> None:
        self.subwords.save(folder)
        _write(self.tags, folder)

    def encode(self, lines: Sequence[str]) -> list[list[int]]:
        return [[START, *chain(*map(self._word_ids, line.split())), END] for line in lines]

    def encode_pairs(
        self, sources: Sequence[str], targets: Sequence[str]
    ) -> tuple[list[list[int]], list[list[int]]]:
        encoded = self.encode(sources)
        labels = [[KEEP] * len(ids) for ids in encoded]
        for row, source, target in zip(labels, sources, targets, strict=True):
            for at, tag in zip(
                self._starts(source), self.tags.of_pair(source, target), strict=True
            ):
                row[at] = tag
        return encoded, labels

    @staticmethod
    def edited(source: list[int], labels: list[int]) -> list[bool]:
        return [label != KEEP for label in labels]

    def decode(self, ids: Sequence[int]) -> str:
        return self.subwords.decode(ids)

    def rewritten(self, source: str, ids: Sequence[int], cut: Cut | None = None) -> str:
        return self.tags.applied(source, [ids[at] for at in self._starts(source)]) or source

    def _starts(self, line: str) -> list[int]:
        lengths = [1, *(len(self._word_ids(word)) for word in line.split())]
        return [0, *accumulate(lengths[:-1])]


def _write(tags: TagSet, folder: Path) -> None:
    (folder / FILE).write_text(json.dumps(tags.tags, ensure_ascii=False), encoding="utf-8")
