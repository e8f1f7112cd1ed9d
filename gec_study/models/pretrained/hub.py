"""Finds a pretrained model's files. What has been fetched once is used without the network."""

import hashlib
import importlib.util
import json
from contextlib import suppress
from functools import cache
from pathlib import Path

from gec_study.errors import GecStudyError

FAMILIES = ("t5", "mt5", "bart")
# Never code, and never pickled weights.
TOKENIZER_FILES = ["*.json", "spiece.model", "merges.txt"]
WEIGHT_FILES = ["model*.safetensors"]


def require_extra() -> None:
    if importlib.util.find_spec("transformers") is None:
        raise GecStudyError(
            "Pretrained models need transformers. In gec-study's folder, run "
            "`pip install '.[pretrained]'`."
        )


@cache
def locate(name: str, revision: str | None) -> Path:
    """The folder of a model that we can run. Its weights may not be there yet."""
    require_extra()
    folder = Path(name)
    if not folder.is_dir():
        folder = _fetch_config(name, revision).parent
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError) as error:
        raise GecStudyError(f"{name} has no config.json that transformers wrote: {error}") from None
    if (kind := config.get("model_type")) not in FAMILIES:
        what = "which gec-study cannot run"
        if not config.get("is_encoder_decoder"):
            what = "not an encoder-decoder"
        raise GecStudyError(f"{name} is a {kind} model, {what}. Give a T5, mT5 or BART model.")
    return folder


@cache
def identity(name: str, revision: str | None) -> str:
    """The commit on the hub, or a hash of the folder."""
    folder = locate(name, revision)
    if not Path(name).is_dir():
        return folder.name
    digest = hashlib.sha256()
    for path in sorted(p for glob in TOKENIZER_FILES + WEIGHT_FILES for p in folder.glob(glob)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:40]


def download(name: str, revision: str | None) -> Path:
    folder = _with_files(name, revision, TOKENIZER_FILES + WEIGHT_FILES)
    if not any(folder.glob(WEIGHT_FILES[0])):
        raise GecStudyError(
            f"{name} has no safetensors weights, and gec-study loads no pickles. If you trust it, "
            "load it with transformers, write it with save_pretrained, and give that folder."
        )
    return folder


@cache
def pieces_identity(name: str, revision: str | None) -> str:
    """Equal for models whose ids mean the same pieces, such as T5 and Flan-T5."""
    folder = _with_files(name, revision, TOKENIZER_FILES)
    if not (folder / "tokenizer.json").exists():
        return identity(name, revision)
    pieces = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
    ids = pieces if isinstance(pieces, dict) else {row[0]: i for i, row in enumerate(pieces)}
    size = json.loads((folder / "config.json").read_bytes())["vocab_size"]
    return hashlib.sha256(json.dumps([size, ids], sort_keys=True).encode()).hexdigest()


def _fetch_config(name: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    with suppress(OSError, ValueError):
        return Path(hf_hub_download(name, "config.json", revision=revision, local_files_only=True))
    try:
        return Path(hf_hub_download(name, "config.json", revision=revision))
    except (OSError, ValueError) as error:
        raise _not_found(name, revision, error) from None


def _with_files(name: str, revision: str | None, patterns: list[str]) -> Path:
    from huggingface_hub import snapshot_download, utils

    folder = locate(name, revision)
    if not Path(name).is_dir():
        utils.disable_progress_bars()
        try:
            snapshot_download(name, revision=folder.name, allow_patterns=patterns)
        except (OSError, ValueError) as error:
            raise _not_found(name, revision, error) from None
    return folder


def _not_found(name: str, revision: str | None, error: Exception) -> GecStudyError:
    at = f" at revision {revision}" if revision else ""
    return GecStudyError(
        f"{name} is no folder, and Hugging Face gives no such model{at} ({type(error).__name__}). "
        "Check the name and the network, and log in if the model is private."
    )
