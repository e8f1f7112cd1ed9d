"""What transformers reads from a folder, with one message for each thing that can be wrong."""

import importlib.util
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gec_study.errors import GecStudyError

_UNUSED_WEIGHTS = ("final_logits_bias", "pooler.")


def require_extra(package: str = "transformers") -> None:
    if importlib.util.find_spec(package) is None:
        who = "LoRA needs" if package == "peft" else "Pretrained models need"
        raise GecStudyError(
            f"{who} {package}. In gec-study's folder, run `pip install '.[pretrained]'`."
        )


def load_config(source: Path) -> Any:
    return _read(_transformers().AutoConfig.from_pretrained, source)


def load_tokenizer(source: Path, config: Any) -> Any:
    tokenizer = _read(_transformers().AutoTokenizer.from_pretrained, source)
    # Without its files, transformers makes a tokeniser that knows only the special tokens.
    if not hasattr(tokenizer, "backend_tokenizer") or len(tokenizer) < config.vocab_size / 2:
        raise GecStudyError(
            f"{source} has no SentencePiece or byte-pair tokeniser for its model. Save the "
            "tokeniser beside the weights. ByT5 cannot be used."
        )
    return tokenizer


def load_model(source: Path, dtype: Any = "auto", **options: Any) -> Any:
    """In the type that they are stored in, weights are mapped and not yet read."""
    library, two_sided = _transformers(), load_config(source).is_encoder_decoder
    kind = library.AutoModelForSeq2SeqLM if two_sided else library.AutoModelForCausalLM
    return _loaded(kind, source, dtype, options)


def load_encoder(source: Path, dtype: Any = "auto") -> Any:
    return _loaded(_transformers().AutoModel, source, dtype, {})


def token_classifier(config: dict[str, Any]) -> Any:
    """With random weights, in float32."""
    library = _transformers()
    settings = library.AutoConfig.for_model(**config)
    return library.AutoModelForTokenClassification.from_config(settings, dtype="float32")


def _loaded(kind: Any, source: Path, dtype: Any, options: dict[str, Any]) -> Any:
    options |= {"use_safetensors": True, "dtype": dtype, "output_loading_info": True}
    options["use_kernels"] = False  # or on a GPU it fetches code from the Hub, and runs it
    model, report = _read(kind.from_pretrained, source, **options)
    if missing := sorted(n for n in report["missing_keys"] if not n.startswith(_UNUSED_WEIGHTS)):
        raise GecStudyError(f"{source} lacks {len(missing)} weights, such as {missing[0]}.")
    return model


def _transformers() -> Any:
    require_extra()
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def _read(reader: Callable[..., Any], source: Path, **options: Any) -> Any:
    try:
        return reader(source, trust_remote_code=False, local_files_only=True, **options)
    except Exception as error:  # transformers and safetensors raise many kinds for a broken file
        raise GecStudyError(f"transformers cannot load {source}: {error}") from None
