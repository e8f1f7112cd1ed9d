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
from gec_study.models.pretrained.loading import (
    load_config,
    load_encoder,
    load_model,
    load_tokenizer,
)
from gec_study.models.pretrained.network import Config
from gec_study.models.pretrained.tokenizer import FOLDER, SUMMARY, PretrainedPieces


def convert(source: Path, folder: Path, unit: Unit) -> tuple[PretrainedPieces, dict[str, Tensor]]:
    """Writes the pieces into `folder`, and gives them with the weights of our network."""
    model = load_model(source, torch.float32)
    tokenizer = load_tokenizer(source, model.config)
    theirs = model.state_dict()
    config = model.config.to_dict()
    config["shares_output"] = torch.equal(
        theirs["lm_head.weight"], model.get_input_embeddings().weight
    )
    config |= {"unit": unit, "marks": _special_tokens(source, config, tokenizer.get_vocab())}
    pieces = _saved_pieces(source, folder, tokenizer, config)
    network = family_of(config)(config, [], 0.0)
    weights = network.state_dict()
    for ours, names in network.their_names():
        joined = torch.cat([theirs[name] for name in names]).view_as(weights[ours])
        weights[ours].copy_(joined[pieces.theirs] if ours in network.by_piece else joined)
    network.after_import()
    return pieces, weights


def convert_encoder(
    source: Path, folder: Path, unit: Unit
) -> tuple[PretrainedPieces, dict[str, Tensor]]:
    """Its weights keep their names and order."""
    model = load_encoder(source, torch.float32)
    tokenizer = load_tokenizer(source, model.config)
    marks = [
        getattr(tokenizer, f"{each}_token_id") for each in ("pad", "unk", "cls", "sep", "mask")
    ]
    if None in marks:
        raise GecStudyError(f"The tokeniser of {source} lacks one of BERT's five special tokens.")
    config = model.config.to_dict() | {"unit": unit, "marks": marks}
    return _saved_pieces(source, folder, tokenizer, config), model.state_dict()


def _saved_pieces(source: Path, folder: Path, tokenizer: Any, config: Config) -> PretrainedPieces:
    tokenizer.save_pretrained(folder / FOLDER)
    shutil.copyfile(source / "config.json", folder / FOLDER / "config.json")
    (folder / FOLDER / SUMMARY).write_text(json.dumps(config, default=str), encoding="utf-8")
    return PretrainedPieces(folder / FOLDER)


def check_convertible(source: Path) -> None:
    """Raises what `convert` would for the config and the tokeniser. It reads no weights."""
    config = load_config(source)
    plain = config.to_dict() | {"shares_output": True}
    _special_tokens(source, plain, load_tokenizer(source, config).get_vocab())
    with torch.device("meta"):
        family_of(plain)(plain, [], 0.0)


def _special_tokens(source: Path, config: Config, vocabulary: dict[str, int]) -> list[int]:
    special_tokens = []
    for token in family_of(config).special_tokens:
        # mT5 spells its sentinels with a space before them.
        known = (vocabulary.get(spelling) for spelling in (f"▁{token}", token))
        usable = [index for index in known if index is not None and index < config["vocab_size"]]
        if not usable:
            raise GecStudyError(f"{source} has no piece {token}, which its family should have.")
        special_tokens.append(usable[0])
    return special_tokens
