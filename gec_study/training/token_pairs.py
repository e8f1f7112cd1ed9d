"""Sentence pairs as memory-mapped arrays of piece ids, so that no corpus sits in Python objects."""

import itertools
import mmap
from collections.abc import Sequence
from pathlib import Path

import numpy as np

SIDES = ("source", "target")
ID = np.dtype("<i4")
FILES = tuple(f"{side}.{part}" for side in SIDES for part in ("ids", "lengths"))


def append_pairs(folder: Path, sources: list[list[int]], targets: list[list[int]]) -> None:
    """The files have no header, so joining two corpora is joining their files."""
    for side, sentences in zip(SIDES, (sources, targets), strict=True):
        with (folder / f"{side}.ids").open("ab") as file:
            file.write(np.fromiter(itertools.chain.from_iterable(sentences), ID).tobytes())
        with (folder / f"{side}.lengths").open("ab") as file:
            file.write(np.fromiter(map(len, sentences), ID).tobytes())


class Side:
    def __init__(self, folders: Sequence[Path], side: str) -> None:
        lengths = [np.fromfile(folder / f"{side}.lengths", ID) for folder in folders]
        self.lengths = np.concatenate(lengths)
        self._firsts = np.cumsum([0, *map(len, lengths)])
        self._ends = np.concatenate([part.cumsum(dtype=np.int64) for part in lengths])
        self._maps = {
            part: _mapped(folder / f"{side}.ids")
            for part, folder in enumerate(folders)
            if len(lengths[part])
        }
        self._ids = {part: np.frombuffer(mapped, ID) for part, mapped in self._maps.items()}

    def sentences(self, indices: np.ndarray) -> list[np.ndarray]:
        parts = np.searchsorted(self._firsts, indices, side="right") - 1
        ends = self._ends[indices]
        spans = zip(parts, ends - self.lengths[indices], ends, strict=True)
        found = [self._ids[part][start:end].copy() for part, start, end in spans]
        # The kernel still caches the pages, but this process's resident memory stays flat.
        for mapped in self._maps.values():
            mapped.madvise(mmap.MADV_DONTNEED)
        return found


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


class TokenPairs:
    """The pairs of several folders, end to end. `reverse` swaps the sides."""

    def __init__(self, folders: Sequence[Path], reverse: bool = False) -> None:
        self.source, self.target = (Side(folders, s) for s in (SIDES[::-1] if reverse else SIDES))

    def __len__(self) -> int:
        return len(self.source.lengths)
