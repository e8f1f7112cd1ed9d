"""The zip file of a bundle, with its list of hashes. It is read in place, and never unpacked."""

import hashlib
import json
import re
import stat
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path, PureWindowsPath
from typing import cast
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from gec_study.corpora.lines import replacing
from gec_study.errors import GecStudyError

HASHES, WEIGHTS = "SHA256SUMS", "weights/"
MOST_FILES = 50_000
# In bytes, once unpacked. Weights are only hashed, a block at a time.
LARGEST_FILE, MOST_BYTES, MOST_BYTES_OF_WEIGHTS = 2**27, 2**32, 2**37
_ADDED_BY_MACOS = re.compile(r"^__MACOSX/|(^|/)\.DS_Store$")


def write_zip(path: Path, files: Mapping[str, bytes | Path]) -> None:
    with replacing(path) as scratch, ZipFile(scratch, "w", ZIP_DEFLATED) as file:
        for name, content in sorted(files.items()):
            if isinstance(content, bytes):
                file.writestr(name, content)
            else:
                file.write(content, name, compresslevel=1)
        file.writestr(HASHES, "".join(f"{_hash(file, name)}  {name}\n" for name in sorted(files)))
        _checked_entries(file.infolist(), path)


class Bundle:
    def __init__(self, file: ZipFile, path: Path) -> None:
        self._file, self.path = file, path
        self._entries = _checked_entries(file.infolist(), path)
        self.names = set(self._entries)

    def read(self, name: str) -> bytes:
        if name not in self.names or name.startswith(WEIGHTS):
            raise GecStudyError(f"{self.path} has no {name}, so it is no whole bundle.")
        with self._file.open(self._entries[name]) as file:
            return file.read(LARGEST_FILE)  # a size in the zip's list may be false

    def text(self, name: str) -> str:
        return self.read(name).decode(errors="replace")

    def json(self, name: str) -> object:
        try:
            return json.loads(self.read(name))
        except (ValueError, RecursionError) as error:
            raise GecStudyError(f"{name} in {self.path} is damaged: {error}") from None

    def hash_faults(self) -> Iterator[str]:
        listed = {line[66:]: line[:64] for line in self.text(HASHES).splitlines()}
        yield from (f"{name} is listed, but missing" for name in sorted(listed.keys() - self.names))
        for name in sorted(self.names - {HASHES}):
            if name not in listed:
                yield f"{name} is not listed in {HASHES}"
            elif _hash(self._file, self._entries[name]) != listed[name]:
                yield f"{name} does not have its hash in {HASHES}"


@contextmanager
def opened(path: Path) -> Iterator[Bundle]:
    if path.is_dir():
        raise GecStudyError(f"{path} is a folder. If it is an unpacked bundle, zip it again.")
    if not path.is_file():
        raise GecStudyError(f"There is no file {path}. Check the path.")
    try:
        with ZipFile(path) as file:
            yield Bundle(file, path)
    except (BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise GecStudyError(f"{path} is no whole zip file ({error}). Get it again.") from None


def _hash(file: ZipFile, entry: str | ZipInfo) -> str:
    with file.open(entry) as opened:
        return hashlib.file_digest(cast(BufferedReader, opened), "sha256").hexdigest()


def _leaves(name: str) -> bool:
    as_on_windows = PureWindowsPath(name)  # which takes both kinds of slash
    return bool(as_on_windows.anchor) or ".." in as_on_windows.parts


def _checked_entries(entries: list[ZipInfo], path: Path) -> dict[str, ZipInfo]:
    """The files by their names in the bundle, also if it was unpacked and zipped again."""

    def refuse(reason: str) -> GecStudyError:
        return GecStudyError(f"{path} is refused as a bundle: {reason}.")

    if len(entries) > MOST_FILES:
        raise refuse(f"it has more than {MOST_FILES:,} files")
    own = [e for e in entries if not e.is_dir() and not _ADDED_BY_MACOS.search(e.filename)]
    tops = {"".join(entry.filename.partition("/")[:2]) for entry in own}
    folder = tops.pop() if len(tops) == 1 else ""
    sizes: Counter[bool] = Counter()
    for entry in entries:
        name, is_weights = entry.filename, entry.filename.startswith(folder + WEIGHTS)
        is_link = stat.S_ISLNK(entry.external_attr >> 16)
        if is_link or _leaves(name) or _leaves(name.removeprefix(folder)):
            raise refuse(f"{name!r} is a link, or a path that leaves its folder")
        if entry.flag_bits & 1 or entry.compress_type not in (0, ZIP_DEFLATED):
            raise refuse(f"{name!r} is encrypted, or compressed in an unusual way")
        if entry.file_size > LARGEST_FILE and not is_weights:
            raise refuse(f"{name!r} has more than {LARGEST_FILE // 2**20} MiB")
        sizes[is_weights] += entry.file_size
    if sizes[False] > MOST_BYTES or sizes[True] > MOST_BYTES_OF_WEIGHTS:
        limits = f"{MOST_BYTES // 2**30} GiB, or {MOST_BYTES_OF_WEIGHTS // 2**30} GiB of weights"
        raise refuse(f"it unpacks to more than {limits}")
    if twice := [name for name, n in Counter(e.filename for e in entries).items() if n > 1]:
        raise refuse(f"it holds {twice[0]!r} twice")
    return {entry.filename.removeprefix(folder): entry for entry in own}
