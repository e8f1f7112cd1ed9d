"""Loads a checkpoint: finds the architecture that wrote it, and has that load it."""

import json
from pathlib import Path
from typing import Any

import torch

from gec_study.errors import GecStudyError
from gec_study.models import architectures as architectures  # so that its classes are found
from gec_study.models.architecture import CODE, Architecture, in_memory
from gec_study.models.pieces import Pieces
from gec_study.models.pretrained.adapter_checkpoint import load_exported
from gec_study.models.pretrained.architecture import Pretrained
from gec_study.models.tagger.architecture import Tagger
from gec_study.models.weights import CONFIG, FORMAT, OWN_CONFIG
from gec_study.user_code.loading import load_saved
from gec_study.user_code.origin import is_users
from gec_study.user_code.saving import saved


def load(folder: Path, device: torch.device) -> tuple[Any, Pieces]:
    """The network and its tokeniser. `folder` may also be one that transformers wrote."""
    config = json.loads((folder / CONFIG).read_bytes())
    config = config.get(OWN_CONFIG, config)
    if "model_type" in config:
        return load_exported(folder, device)
    if config["format"] > FORMAT:
        raise GecStudyError(
            f"{folder} is a checkpoint of format {config['format']}, and this release reads "
            f"formats up to {FORMAT}. Upgrade gec-study."
        )
    return _architecture(folder, config).load_checkpoint(folder, config, device)


def _architecture(folder: Path, config: dict[str, Any]) -> Architecture:
    name = config["architecture"]
    if "code" in config:
        namesakes = (each for each in list(in_memory.values()) if type(each).__name__ == name)
        same = next((each for each in namesakes if saved(each).hash == config["code"]), None)
        return same or load_saved(folder / CODE)
    kinds = sorted([Pretrained, Tagger, *_descendants(Architecture)], key=is_users)
    if (kind := next((kind for kind in kinds if kind.__name__ == name), None)) is None:
        raise GecStudyError(f"{folder} holds a {name} model. Import the code that defines it.")
    return kind(**config["shape"])


def _descendants(base: type) -> list[type]:
    children: list[type] = base.__subclasses__()
    return [kind for child in children for kind in (child, *_descendants(child))]
