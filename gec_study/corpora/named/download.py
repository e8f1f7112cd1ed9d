"""Installs a release in the data folder. Nothing appears there until all of it is checked."""

import hashlib
import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from gec_study.corpora.named.catalogue import NAMED_SETS, data_folder
from gec_study.corpora.named.releases import Download, Release
from gec_study.errors import GecStudyError

_TIMEOUT_SECONDS = 60


def install(release: Release, copy: str | None = None, *, progress: bool = False) -> str:
    """Get `release` from its publisher, or from `copy`, an address or a file. Gives its SHA-256."""
    download = release.download or Download("")
    origin = copy or download.url
    wanted = [file for one in NAMED_SETS.values() if one.release == release for file in one.files]
    data_folder().mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".download-", dir=data_folder()) as scratch:
        file, staged = _fetch(origin, Path(scratch), progress), Path(scratch, "staged")
        with file.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        if download.sha256 not in (None, digest):
            raise GecStudyError(
                f"{origin} is damaged or is another release: its SHA-256 is {digest}, "
                f"not {download.sha256}. Download it again."
            )
        staged.mkdir()
        if download.archive:
            _unpack(file, staged, origin)
            staged = _release_root(release, staged, wanted, origin)
        else:
            shutil.copyfile(file, staged / wanted[0])
        _move_into(staged, data_folder() / release.folder)
    return digest


def _fetch(origin: str, folder: Path, progress: bool) -> Path:
    if not origin.startswith(("http://", "https://")):
        if not (path := Path(origin).expanduser()).is_file():
            raise GecStudyError(f"{origin} is not a file. Give a file or an http(s) address.")
        return path
    import pooch

    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(progressbar=progress, timeout=_TIMEOUT_SECONDS)
    try:
        return Path(pooch.retrieve(origin, None, "download", folder, downloader=downloader))
    except OSError as error:
        raise GecStudyError(
            f"Could not download {origin}: {error}. Try again, or fetch the file by other means "
            "and give it with --from FILE."
        ) from None


def _unpack(archive: Path, folder: Path, origin: str) -> None:
    try:
        if tarfile.is_tarfile(archive):
            with tarfile.open(archive) as tar:
                _refuse_escapes(tar.getnames(), origin)
                tar.extractall(folder, filter="data")
                # The compressor's checksum comes last, where tar itself would not look.
                while tar.fileobj and tar.fileobj.read(1 << 20):
                    pass
        else:
            with zipfile.ZipFile(archive) as zipped:
                _refuse_escapes(zipped.namelist(), origin)
                zipped.extractall(folder)
    except tarfile.FilterError as error:
        raise GecStudyError(f"{origin} is not safe to unpack: {error}. Get another copy.") from None
    except (
        tarfile.TarError,
        zipfile.BadZipFile,
        EOFError,
        zlib.error,
        lzma.LZMAError,
        OSError,
    ) as error:
        raise GecStudyError(
            f"{origin} is damaged or is not a tar or zip archive ({error}). Download it again."
        ) from None


def _refuse_escapes(names: Iterable[str], origin: str) -> None:
    for name in names:
        path = PurePosixPath(name.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts:
            raise GecStudyError(
                f"{origin} is not safe to unpack: {name!r} would land outside the data folder. "
                "Get another copy."
            )


def _release_root(release: Release, unpacked: Path, wanted: list[str], origin: str) -> Path:
    """The folder that holds the wanted files. If they lie apart, they are brought to the top."""
    found = {}
    for name in wanted:
        if (path := release.find(name, unpacked)) is None:
            raise GecStudyError(f"{origin} holds no {name}. Check that it is the right archive.")
        found[name] = path
    roots = {path.parents[name.count("/")] for name, path in found.items()}
    if len(roots) == 1 and all(path.match(name) for name, path in found.items()):
        return roots.pop()
    for name, path in found.items():
        (unpacked / name).parent.mkdir(parents=True, exist_ok=True)
        path.replace(unpacked / name)
    return unpacked


def _move_into(staged: Path, folder: Path) -> None:
    """By renaming, so that every file arrives whole. Other files in `folder` stay."""
    if not (folder.is_dir() and staged.is_dir()):
        staged.replace(folder)
        return
    for entry in list(staged.iterdir()):
        _move_into(entry, folder / entry.name)
