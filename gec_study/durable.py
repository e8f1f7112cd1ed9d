"""Renames that survive a machine's sudden end."""

import os
from pathlib import Path


def commit(unfinished: Path, final: Path) -> None:
    """Flush a file or folder to disk, then give it its final name."""
    files = unfinished.rglob("*") if unfinished.is_dir() else [unfinished]
    for path in files:
        if path.is_file():
            with path.open("ab") as file:
                os.fsync(file.fileno())
    unfinished.replace(final)
