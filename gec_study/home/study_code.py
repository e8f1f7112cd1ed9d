"""Keeps a copy of the study file, and of the user's modules that it imports, at each launch."""

import ast
import inspect
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path
from shlex import quote
from typing import Any

from gec_study.corpora.lines import write_text
from gec_study.credentials import masked
from gec_study.home.journal import Journal
from gec_study.inputs.fingerprints import Input, fingerprint
from gec_study.user_code.hashing import hashed_modules
from gec_study.user_code.origin import is_users
from gec_study.user_code.projects import project_of

CODE = "code"


def file_of(function: Callable[..., Any]) -> Path | None:
    """None for a function of a notebook."""
    inner = inspect.unwrap(getattr(function, "func", function))
    names = getattr(inner, "__globals__", vars(sys.modules["__main__"]))
    return Path(names["__file__"]).absolute() if names.get("__file__") else None


def keep_code(function: Callable[..., Any], options: str, journal: Journal) -> None:
    """The journal gets the command, and each file's path and fingerprint."""
    if (study_file := file_of(function)) is None or not study_file.is_file():
        return
    project, folder = Path(project_of(str(study_file))), journal.folder / CODE
    files = {
        (path.relative_to(project) if path.is_relative_to(project) else Path(path.name)): path
        for path in reversed(_source_files(study_file))
    }
    shutil.rmtree(folder, ignore_errors=True)
    for name, path in files.items():
        write_text(folder / name, masked(path.read_text("utf-8", errors="replace")))
    journal.note(
        command=f"python {quote(study_file.relative_to(project).as_posix())} {options}".strip(),
        code={str(path): fingerprint(Input("file", str(path))) for path in files.values()},
    )


def _source_files(study_file: Path) -> list[Path]:
    found, waiting = [study_file], [*_imports(study_file, ""), *hashed_modules]
    while waiting:
        module = sys.modules.get(waiting.pop())
        if module is None or not str(vars(module).get("__file__")).endswith(".py"):
            continue
        path = Path(vars(module)["__file__"]).absolute()
        if is_users(module) and path not in found and path.is_file():
            found.append(path)
            waiting += _imports(path, module.__package__ or "")
    return found


def _imports(path: Path, package: str) -> Iterator[str]:
    """Every name that may be a module which the file imports."""
    with suppress(SyntaxError, ValueError, ImportError):
        for node in ast.walk(ast.parse(path.read_bytes())):
            names = [alias.name for alias in getattr(node, "names", ()) if hasattr(alias, "name")]
            if isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                names = [f"{base}.{name}" for name in names]
            for parts in (name.split(".") for name in names):
                yield from (".".join(parts[: end + 1]) for end in range(len(parts)))
