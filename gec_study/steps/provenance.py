"""The code, libraries and hardware that made a result."""

import json
import platform
import re
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

LIBRARIES = (
    *("gec-study", "torch", "numpy", "sentencepiece", "errant", "spacy", "en_core_web_sm"),
    *("ray", "optuna", "mlflow", "transformers", "tokenizers"),
)


@cache
def library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


@cache
def code_commit() -> str:
    """The checkout's commit, with "-dirty" if it has changes, or the one that pip installed."""
    root = Path(__file__).resolve().parents[2]
    if (root / ".git").exists():
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        with suppress(OSError, subprocess.CalledProcessError):
            done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=True)
            return done.stdout.strip()
    with suppress(metadata.PackageNotFoundError, KeyError):
        origin = metadata.distribution("gec-study").read_text("direct_url.json")
        return json.loads(origin or "{}")["vcs_info"]["commit_id"]
    return "unknown"


def hardware(device: str, processes: int) -> str:
    """The model of the processor, or of the GPUs if the step ran on those."""
    torch = sys.modules.get("torch")
    if device != "cpu" and torch and torch.cuda.is_initialized():
        return f"{processes} × " * (processes > 1) + torch.cuda.get_device_name()
    # A program of the user's, or a child process, had the GPUs.
    return f"{processes} × GPU" if device == "cuda" else _processor()


@cache
def _processor() -> str:
    with suppress(OSError):
        if named := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text("utf-8")):
            return named[1].strip()
    return platform.machine()
