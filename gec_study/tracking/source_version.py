"""Which version of the user's own code a study runs: its repository's commit and what differs."""

import base64
import json
import re
import subprocess
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from gec_study.credentials import masked
from gec_study.errors import GecStudyError
from gec_study.home.study_code import file_of
from gec_study.user_code.hashing import hashed_modules

DIFF = "uncommitted.diff"
LONGEST_FILE = 2**20
# Linux takes no longer argument, and `ray submit` quotes its command into one.
LONGEST_ENCODED = 2**16


@dataclass(frozen=True)
class SourceVersion:
    """`tags` have MLflow's standard names. `files` are texts for each run's artifacts."""

    tags: dict[str, str]
    files: dict[str, str]

    @classmethod
    def of_function(cls, function: Callable[..., Any]) -> Self:
        return cls.of_file(file) if (file := file_of(function)) else cls({}, {})

    @classmethod
    def of_file(cls, file: Path) -> Self:
        """Outside a repository, the file itself is kept."""
        file = file.resolve()
        if not (commit := _git(file.parent, "rev-parse", "--verify", "--quiet", "HEAD")):
            text = file.read_text("utf-8", errors="replace") if file.is_file() else ""
            return cls({"mlflow.source.name": file.name}, _files(file.name, text))
        top = Path(_git(file.parent, "rev-parse", "--show-toplevel"))
        branch = _git(top, "branch", "--show-current")
        remote = _git(top, "config", f"branch.{branch}.remote") or _git(top, "remote")
        address = _git(top, "remote", "get-url", remote.partition("\n")[0]) if remote else ""
        diff = _uncommitted(top, file)
        tags = {
            "mlflow.source.name": file.relative_to(top).as_posix(),
            "mlflow.source.git.commit": commit,
            "mlflow.source.git.branch": branch,
            # A token may stand there in place of a user's name.
            "mlflow.source.git.repoURL": re.sub(r"(?<=://)[^/]*@", "", address),
            "mlflow.source.git.dirty": str(bool(diff)).lower(),
        }
        return cls({name: tag for name, tag in tags.items() if tag}, _files(DIFF, diff))

    def encoded(self) -> str:
        """As one word of a command line."""
        word = base64.b32encode(zlib.compress(json.dumps(asdict(self)).encode())).decode()
        return word if len(word) <= LONGEST_ENCODED else SourceVersion(self.tags, {}).encoded()

    @classmethod
    def decoded(cls, word: str) -> Self:
        try:
            return cls(**json.loads(zlib.decompress(base64.b32decode(word))))
        except (ValueError, TypeError, zlib.error):
            raise GecStudyError(
                "--source-version takes what `gec-study source-version STUDY.py` prints."
            ) from None


def _uncommitted(top: Path, study_file: Path) -> str:
    """Of the files that git does not track, it shows those whose code the study uses."""
    used = (getattr(sys.modules.get(name), "__file__", None) for name in list(hashed_modules))
    paths = {study_file, *(Path(file).resolve() for file in used if file)}
    inside = [str(path) for path in sorted(paths) if path.is_relative_to(top)]
    new = _git(top, "ls-files", "-z", "--others", "--", *inside).split("\0")
    diff = ("diff", "--no-ext-diff", "--no-color")
    parts = [_git(top, *diff, "HEAD")]
    parts += [_git(top, *diff, "--no-index", "--", "/dev/null", name) for name in new if name]
    return "".join(f"{part}\n" for part in parts if part)


def _files(name: str, text: str) -> dict[str, str]:
    return {name: masked(text[: 2 * LONGEST_FILE])[:LONGEST_FILE]} if text else {}


def _git(folder: Path, *arguments: str) -> str:
    with suppress(OSError):
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True)
        return done.stdout.decode(errors="replace").removesuffix("\n")
    return ""
