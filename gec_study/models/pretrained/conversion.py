"""From a folder that transformers loads to our own files and weights."""

import json
import shutil
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from gec_study.corpora.corpus import Unit
from gec_study.errors import GecStudyError
from gec_study.models.pretrained.families import family_of
from gec_study.models.pretrained.network import Config
from gec_study.models.pretrained.tokenizer import FOLDER, SUMMARY, PretrainedPieces


def convert(source: Path, folder: Path, unit: Unit) -> tuple[PretrainedPieces, dict[str, Tensor]]:
    """Writes the pieces into `folder`, and gives them with the weights of our network."""
    model, tokenizer = _load(source)
    theirs = model.state_dict()
    config = model.config.to_dict()
    config["shares_output"] = torch.equal(
        theirs["lm_head.weight"], model.get_input_embeddings().weight
    )
    config |= {"unit": unit, "marks": _marks(source, config, tokenizer.get_vocab())}
    tokenizer.save_pretrained(folder / FOLDER)
    shutil.copyfile(source / "config.json", folder / FOLDER / "config.json")
    (folder / FOLDER / SUMMARY).write_text(json.dumps(config, default=str), encoding="utf-8")

    pieces, network = PretrainedPieces(folder / FOLDER), family_of(config)(config, [], 0.0)
    weights = network.state_dict()
    for ours, names in network.their_names():
        joined = torch.cat([theirs[name] for name in names]).view_as(weights[ours])
        weights[ours].copy_(joined[pieces.theirs] if ours in network.by_piece else joined)
    network.after_import()
    return pieces, weights


def _load(source: Path) -> tuple[Any, Any]:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    safely: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, **safely)
        model, report = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            source, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **safely
        )
    except Exception as error:  # transformers and safetensors raise many kinds for a broken file
        raise GecStudyError(f"transformers cannot load {source}: {error}") from None
    if missing := sorted(set(report["missing_keys"]) - {"final_logits_bias"}):
        raise GecStudyError(f"{source} lacks {len(missing)} weights, such as {missing[0]}.")
    # Without its files, transformers makes a tokeniser that knows only the marks.
    if not hasattr(tokenizer, "backend_tokenizer") or len(tokenizer) < model.config.vocab_size / 2:
        raise GecStudyError(
            f"{source} has no SentencePiece or byte-pair tokeniser for its model. Save the "
            "tokeniser beside the weights. ByT5 cannot be used."
        )
    return model, tokenizer


def _marks(source: Path, config: Config, vocabulary: dict[str, int]) -> list[int]:
    marks = []
    for mark in family_of(config).marks:
        # mT5 spells its sentinels with a space before them.
        known = (vocabulary.get(spelling) for spelling in (f"▁{mark}", mark))
        usable = [index for index in known if index is not None and index < config["vocab_size"]]
        if not usable:
            raise GecStudyError(f"{source} has no piece {mark}, which its family should have.")
        marks.append(usable[0])
    return marks
