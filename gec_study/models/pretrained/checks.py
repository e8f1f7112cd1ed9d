"""Everything that can be known of a pretrained model before its weights are fetched."""

from collections.abc import Sized
from functools import cache

from gec_study.corpora.corpus import Unit
from gec_study.errors import GecStudyError
from gec_study.models.pretrained import hub
from gec_study.models.pretrained.config import PLACEHOLDER, PretrainedConfig
from gec_study.models.pretrained.conversion import check_convertible
from gec_study.models.pretrained.decoder_only.prompts import Prompt
from gec_study.models.pretrained.decoder_only.tokenizer import DecoderOnlyPieces
from gec_study.models.pretrained.loading import (
    load_config,
    load_encoder,
    load_model,
    load_tokenizer,
    require_extra,
)
from gec_study.models.pretrained.lora import LoRA


def check_files(name: str, revision: str | None, unit: Unit) -> None:
    folder = hub.without_weights(name, revision)
    if hub.is_encoder(folder):
        load_tokenizer(folder, load_config(folder))
    elif hub.is_decoder_only(folder):
        _pieces(name, revision, unit)
    else:
        check_convertible(folder)
    if hub.has_weights(folder):
        (load_encoder if hub.is_encoder(folder) else load_model)(folder)


def checked_prompt(model: PretrainedConfig, unit: Unit) -> Prompt | None:
    """None for T5 and BART, whose prompt is plain text before the source."""
    if hub.is_encoder(folder := hub.locate(model.name, model.revision)):
        raise GecStudyError(f"{model.name} has no decoder. Train it as Tagger({model.name!r}).")
    if not hub.is_decoder_only(folder):
        if model.examples or model.system_prompt:
            raise GecStudyError(
                f"{model.name} is an encoder-decoder, and only a decoder-only model takes "
                "examples or a system_prompt. Leave them out, or write them into the prompt."
            )
        return None
    if model.prompt.count(PLACEHOLDER) > 1:
        raise GecStudyError(f"The prompt {model.prompt!r} has {PLACEHOLDER} twice. Give it once.")
    if not isinstance(model.examples, Sized) and model.examples.data.missing():
        model = model.but(examples=())  # a plan tells of missing data by itself
    return Prompt(model, _pieces(model.name, model.revision, unit))


def check_training(
    model: PretrainedConfig, unit: Unit, lora: LoRA | None, max_length: int, masking_objective: str
) -> None:
    if lora:
        require_extra("peft")
    if not (prompt := checked_prompt(model, unit)):
        return
    if masking_objective:
        raise GecStudyError(
            f"{masking_objective} fills masks from both sides, and {model.name} is decoder-only, "
            "so it sees only earlier tokens. Use CrossEntropy(), or a T5 or BART model."
        )
    if (room := (prompt.pieces.context - prompt.length) // 2) < max_length:
        raise GecStudyError(
            f"After its prompt, {model.name} has room for a source and a target of {room:,} "
            f"pieces each. Lower the recipe's max_length from {max_length:,} to that."
        )


@cache
def _pieces(name: str, revision: str | None, unit: Unit) -> DecoderOnlyPieces:
    return DecoderOnlyPieces(hub.without_weights(name, revision), unit)
