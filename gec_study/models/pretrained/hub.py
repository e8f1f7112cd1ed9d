"""Finds a pretrained model's files. What has been fetched once is used without the network."""

import fnmatch
import hashlib
import json
from contextlib import suppress
from functools import cache
from pathlib import Path

from gec_study.corpora.lines import refuse_pointer
from gec_study.errors import GecStudyError, NotHere
from gec_study.file_hashes import file_hash
from gec_study.models.pretrained.loading import require_extra
from gec_study.models.pretrained.merging import merge_into_base
from gec_study.user_cache import cache_folder

ENCODER_DECODERS = ("t5", "mt5", "bart")
# Each is tested against transformers' own attention, in tests/pretrained/test_decoder_only.py.
DECODER_ONLY = (
    *("cohere", "gemma", "gemma2", "gemma3_text", "gpt2", "gpt_neox", "granite", "llama"),
    *("mistral", "olmo2", "phi", "phi3", "qwen2", "qwen3", "smollm3"),
)
# Each is tested as a tagger's encoder, in tests/models/test_tagger.py.
ENCODERS = ("bert", "deberta-v2", "distilbert", "electra", "roberta", "xlm-roberta")
# Never code, and never pickled weights.
TOKENIZER_FILES = ["*.json", "spiece.model", "merges.txt"]
TEMPLATE_FILES = ["chat_template.jinja", "tokenizer.model"]
ENCODER_FILES = ["vocab.txt", "spm.model", "sentencepiece.bpe.model"]
WEIGHT_FILES = ["model*.safetensors"]
ADAPTER_CONFIG, ADAPTER_WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
# A model loads without these, but then reads or writes other text.
OPTIONAL_FILES = [
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")
]
DECODER_ONLY_OPTIONAL_FILES = ["chat_template.jinja", "generation_config.json"]


@cache
def locate(name: str, revision: str | None) -> Path:
    """The folder of a model that we can run. Its weights may not be there yet."""
    require_extra()
    folder = Path(name)
    if not folder.is_dir():
        folder = _fetch_config(name, revision).parent
    for file in folder.iterdir():
        if any(file.match(pattern) for pattern in ("*.json", "*.model", "*.safetensors")):
            refuse_pointer(file)
    if is_adapter(folder):
        folder = _merged(folder)
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError) as error:
        raise GecStudyError(f"{name} has no config.json that transformers wrote: {error}") from None
    if (kind := config.get("model_type")) not in ENCODER_DECODERS + DECODER_ONLY + ENCODERS:
        raise GecStudyError(
            f"{name} is a {kind} model, which gec-study cannot run. Give a T5, mT5 or BART model, "
            f"or one of the types {', '.join(DECODER_ONLY)}. A Tagger takes {', '.join(ENCODERS)}."
        )
    if "quantization_config" in config:
        raise GecStudyError(f"{name} is quantised, which gec-study cannot run. Give its original.")
    return folder


def is_decoder_only(folder: Path) -> bool:
    return json.loads((folder / "config.json").read_bytes())["model_type"] in DECODER_ONLY


def is_encoder(folder: Path) -> bool:
    return json.loads((folder / "config.json").read_bytes())["model_type"] in ENCODERS


def files_in(folder: Path) -> list[Path]:
    patterns = _small_files(folder) + WEIGHT_FILES
    return sorted(path for pattern in patterns for path in folder.glob(pattern))


@cache
def identity(name: str, revision: str | None) -> str:
    """The commit on the hub, or a hash of the folder or the adapter."""
    folder = locate(name, revision)
    return folder.name if folder != Path(name) else _hash_of(files_in(folder))


def _hash_of(files: list[Path], more: str = "") -> str:
    hashes = b"".join(bytes.fromhex(file_hash(path)) for path in files)
    return hashlib.sha256(hashes + more.encode()).hexdigest()[:40]


def is_adapter(folder: Path) -> bool:
    return (folder / ADAPTER_CONFIG).is_file()


def _merged(adapter: Path) -> Path:
    """A folder in the user's cache, named by a hash of the adapter and its base."""
    try:
        config = json.loads((adapter / ADAPTER_CONFIG).read_bytes())
        base = config["base_model_name_or_path"] + "", config.get("revision")
    except (ValueError, KeyError, TypeError):
        raise GecStudyError(f"{adapter / ADAPTER_CONFIG} names no base model.") from None
    if not (adapter / ADAPTER_WEIGHTS).is_file():
        raise GecStudyError(
            f"{adapter} is a peft adapter for {base[0]}, but has no {ADAPTER_WEIGHTS}, and "
            "gec-study loads no pickles. Copy the whole folder, or save it again with peft."
        )
    if is_adapter(Path(base[0])):
        raise GecStudyError(f"The base of {adapter} is an adapter too. Merge that one first.")
    own = [adapter / n for n in (*OPTIONAL_FILES, *TEMPLATE_FILES) if (adapter / n).is_file()]
    name = _hash_of([adapter / ADAPTER_CONFIG, adapter / ADAPTER_WEIGHTS, *own], identity(*base))
    if not (merged := cache_folder() / "adapters" / name).is_dir():
        source = download(*base)
        small = [path for path in files_in(source) if "safetensors" not in path.name]
        merge_into_base(adapter, source, [*small, *own], merged)
    return merged


def download(name: str, revision: str | None) -> Path:
    folder = _with_files(name, revision, WEIGHT_FILES)
    if not has_weights(folder):
        raise _no_weights(name, revision)
    return folder


def without_weights(name: str, revision: str | None) -> Path:
    """The folder with its config and tokeniser, once the weights are known to exist."""
    from huggingface_hub import list_repo_files

    folder = _with_files(name, revision, [])
    if not has_weights(folder):
        try:
            listed = [] if Path(name).is_dir() else list_repo_files(name, revision=folder.name)
        except Exception:  # offline, where the store may still hold the weights
            return folder
        if not fnmatch.filter(listed, WEIGHT_FILES[0]):
            raise _no_weights(name, revision)
    return folder


def has_weights(folder: Path) -> bool:
    """Whether every shard is there."""
    index = folder / "model.safetensors.index.json"
    if index.exists() and not (folder / "model.safetensors").exists():
        shards = json.loads(index.read_bytes())["weight_map"].values()
        return all((folder / shard).exists() for shard in set(shards))
    return any(folder.glob(WEIGHT_FILES[0]))


@cache
def pieces_identity(name: str, revision: str | None) -> str:
    """Equal for models whose ids mean the same pieces, such as T5 and Flan-T5."""
    folder = _with_files(name, revision, [])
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


def _small_files(folder: Path) -> list[str]:
    own = TEMPLATE_FILES * is_decoder_only(folder) + ENCODER_FILES * is_encoder(folder)
    return TOKENIZER_FILES + own


def _with_files(name: str, revision: str | None, weights: list[str]) -> Path:
    from huggingface_hub import snapshot_download, utils

    folder = locate(name, revision)
    if not Path(name).is_dir():
        utils.disable_progress_bars()
        patterns = _small_files(folder) + weights
        try:
            snapshot_download(name, revision=folder.name, allow_patterns=patterns)
        except (OSError, ValueError) as error:
            raise _not_found(name, revision, error) from None
        _refuse_if_maybe_incomplete(name, folder)
    return folder


def _refuse_if_maybe_incomplete(name: str, folder: Path) -> None:
    """Offline, `snapshot_download` checks a folder only if it has the model's list of files."""
    from huggingface_hub import errors, get_cached_repo_tree, try_to_load_from_cache

    with suppress(errors.CachedRepoTreeNotFoundError):
        get_cached_repo_tree(name, revision=folder.name)
        return
    # A cache that transformers filled has no list, but knows which of these the model lacks.
    for file in OPTIONAL_FILES + DECODER_ONLY_OPTIONAL_FILES * is_decoder_only(folder):
        if try_to_load_from_cache(name, file, revision=folder.name) is None:
            raise NotHere(
                f"The cached copy of {name} may be incomplete: it has no {file}, and Hugging Face "
                "cannot be reached to ask for it. Run with --plan once where there is a network."
            )


def _not_found(name: str, revision: str | None, error: Exception) -> GecStudyError:
    from huggingface_hub.errors import LocalEntryNotFoundError

    at = f" at revision {revision}" if revision else ""
    return (NotHere if isinstance(error, LocalEntryNotFoundError) else GecStudyError)(
        f"{name} is no folder, and Hugging Face gives no such model{at} ({type(error).__name__}). "
        "Check the name and the network, and log in if the model is private. For a peft adapter, "
        "download it and give its folder."
    )


def _no_weights(name: str, revision: str | None) -> GecStudyError:
    where, other = "", ""
    if not Path(name).is_dir():
        where = f" at revision {revision or 'main'}"
        other = (
            "Some models, such as mT5, have them only on another revision: find the pull request "
            'that adds them on the model\'s page, and give it as revision="refs/pr/NUMBER". '
        )
    return GecStudyError(
        f"{name} has no safetensors weights{where}, and gec-study loads no pickles. {other}"
        "If you trust the model, you can load it with transformers, write it with "
        "save_pretrained, and give that folder."
    )
