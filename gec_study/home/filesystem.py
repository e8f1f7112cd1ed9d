"""Knows a full disk in whatever words a library reports it."""

import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gec_study.errors import GecStudyError

WORDS = ("No space left on device", "Disk quota exceeded", "database or disk is full")
NEXT_TO_NOTHING = 2**16


class DiskFull(GecStudyError):
    @classmethod
    def on(cls, node: str | None = None) -> "DiskFull":
        return cls(
            f"The disk is full on node {node or socket.gethostname()}. Nothing is damaged: free "
            "some space and run the same command to continue."
        )


def is_full(folder: Path, error: BaseException | None = None) -> bool:
    """NumPy says only that it wrote too little, so the disk is asked as well."""
    while error is not None:
        if any(words in str(error) for words in WORDS):
            return True
        error = error.__cause__ or error.__context__
    with suppress(OSError):
        usage = shutil.disk_usage(folder)
        # Some network file systems report no size at all.
        return usage.total > 0 and usage.free < NEXT_TO_NOTHING
    return False


@contextmanager
def explaining_full_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not isinstance(error, DiskFull) and is_full(folder, error):
            raise DiskFull.on() from None
        raise
