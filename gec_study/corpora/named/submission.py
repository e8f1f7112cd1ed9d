"""BEA-test has no public references: a server scores a zip, and the user brings the scores back."""

import zipfile
from collections.abc import Sequence

from gec_study.corpora.formats.checks import mostly_alike, warn_if_untokenised
from gec_study.corpora.lines import PathLike, replacing
from gec_study.corpora.named.server_scores import ServerScores, read_server_scores
from gec_study.errors import GecStudyError

__all__ = [
    "BEA_TEST_SENTENCES",
    "ServerScores",
    "check_submission",
    "is_submission",
    "read_server_scores",
    "write_submission",
]

BEA_TEST_SENTENCES = 4477
_ENTRY = "ABCN.test.bea19.txt"


def check_submission(lines: Sequence[str], sources: Sequence[str] | None, path: PathLike) -> None:
    """The server scores whatever it is sent, so look first. `sources` are bea-test's."""
    if sources and not mostly_alike(list(zip(sources, lines, strict=False))):
        raise GecStudyError(
            f"{path} does not look like corrections of bea-test: most lines have few words in "
            "common with their source. Check the file and the order of its lines."
        )
    warn_if_untokenised(lines, path, "Tokenise it as bea-test is")


def is_submission(path: PathLike) -> bool:
    """Whether it is a zip to send, and not one that the server returned."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist() == [_ENTRY]
    except zipfile.BadZipFile:
        return False


def write_submission(lines: Sequence[str], path: PathLike) -> None:
    """The zip that the BEA-2019 server takes. The same lines always give the same bytes."""
    if len(lines) != BEA_TEST_SENTENCES:
        raise GecStudyError(
            f"Cannot write {path}: there are {len(lines):,} lines but bea-test has "
            f"{BEA_TEST_SENTENCES:,} sentences. Correct the whole of bea-test."
        )
    # ZipInfo's own date is fixed, and storing leaves nothing to a compressor's version.
    entry = zipfile.ZipInfo(_ENTRY)
    entry.create_system, entry.external_attr = 3, 0o100644 << 16
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(entry, "".join(" ".join(line.split()) + "\n" for line in lines))
