"""Parses and annotations kept on disk. SQLite's locks make it safe between processes."""

import hashlib
import json
import os
import sqlite3
import warnings
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, TypeVar

from gec_study.errors import GecStudyError, GecStudyWarning
from gec_study.user_cache import cache_folder

DEFAULT_MEGABYTES = 512
Key = TypeVar("Key", bound=Hashable)


class Cache:
    """JSON values under JSON keys. Past the size limit the oldest entries go.

    A cache that cannot be used costs time and a warning, never a result.
    """

    def __init__(self, namespace: str) -> None:
        self._path = cache_folder() / "annotations.sqlite"
        self._namespace = namespace
        self._limit = _limit_in_bytes()

    def read(self, keys: Iterable[Key]) -> dict[Key, Any]:
        """The entries that are present."""
        found = {}
        query = "SELECT value FROM entries WHERE key = ?"
        with self._optional(), closing(self._connect()) as database, database:
            database.execute("BEGIN")
            for key in keys:
                if row := database.execute(query, (self._digest(key),)).fetchone():
                    found[key] = json.loads(row[0])
        return found

    def write(self, entries: Mapping[Key, Any]) -> None:
        rows = [(self._digest(key), json.dumps(value)) for key, value in entries.items()]
        with self._optional(), closing(self._connect()) as database, database:
            database.execute("BEGIN IMMEDIATE")
            database.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?)", rows)
            self._evict(database)

    def _digest(self, key: object) -> bytes:
        return hashlib.sha256(json.dumps([self._namespace, key]).encode()).digest()[:16]

    def _evict(self, database: sqlite3.Connection) -> None:
        size = (
            "SELECT (page_count - freelist_count) * page_size"
            " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        oldest_quarter = (
            "DELETE FROM entries"
            " WHERE rowid <= (SELECT (3 * min(rowid) + max(rowid)) / 4 FROM entries)"
        )
        while database.execute(size).fetchone()[0] > self._limit:
            if not database.execute(oldest_quarter).rowcount:
                break

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(self._path, timeout=60, isolation_level=None)
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            database.execute("PRAGMA auto_vacuum = FULL")  # so that eviction shrinks the file
            database.execute("CREATE TABLE IF NOT EXISTS entries (key BLOB UNIQUE, value TEXT)")
        return database

    @contextmanager
    def _optional(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, json.JSONDecodeError) as error:
            warnings.warn(
                f"The cache {self._path} cannot be used ({error}), so annotation is slower. "
                "Delete it, or set GEC_STUDY_CACHE to another folder.",
                GecStudyWarning,
                stacklevel=1,
            )


def _limit_in_bytes() -> int:
    megabytes = os.environ.get("GEC_STUDY_CACHE_MB") or str(DEFAULT_MEGABYTES)
    if not megabytes.isdecimal():
        raise GecStudyError(f"GEC_STUDY_CACHE_MB is {megabytes!r}: give a whole number, say 512.")
    return int(megabytes) * 2**20
