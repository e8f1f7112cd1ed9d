"""A trained model on disk: safetensors weights, a JSON config and the subwords. No pickles."""

import json
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from gec_study.durable import commit
from gec_study.errors import GecStudyError
from gec_study.models.architectures import Architecture
from gec_study.models.interface import Seq2Seq
from gec_study.models.pieces import Pieces, load_pieces
from gec_study.models.pretrained.architecture import Pretrained

FORMAT = 1
# That of a checkpoint which refers to a pretrained base.
BASED_FORMAT = 2
WEIGHTS = "model.safetensors"
CONFIG = "config.json"


def describe(folder: Path, architecture: Architecture, subwords: Pieces) -> None:
    """Write all of a checkpoint but its weights."""
    folder.mkdir(parents=True, exist_ok=True)
    config = {
        "format": FORMAT,
        "architecture": type(architecture).__name__,
        "shape": asdict(architecture),
    }
    (folder / CONFIG).write_text(json.dumps(config, indent=2), encoding="utf-8")
    subwords.save(folder)


def save_weights(folder: Path, network: Seq2Seq) -> None:
    save_tensors(folder / WEIGHTS, network.state_dict())


def load_weights(folder: Path, network: Seq2Seq) -> None:
    network.load_state_dict(load_file(folder / WEIGHTS))


def save_tensors(
    path: Path, tensors: dict[str, torch.Tensor], metadata: dict[str, str] | None = None
) -> None:
    """Replace `path` in one move, so that a crash leaves the old file or the new one."""
    unfinished = path.with_suffix(".unfinished")
    # Copies, because cuDNN keeps an LSTM's weights in one block, which safetensors refuses.
    copies = {name: t.detach().to("cpu", copy=True).contiguous() for name, t in tensors.items()}
    save_file(copies, unfinished, metadata)
    commit(unfinished, path)


def load(folder: Path, device: torch.device) -> tuple[Seq2Seq, Pieces]:
    config = json.loads((folder / CONFIG).read_text(encoding="utf-8"))
    if "model_type" in config:
        from gec_study.models.pretrained.export import load_exported

        return load_exported(folder, device)
    if config["format"] > BASED_FORMAT:
        raise GecStudyError(
            f"{folder} is a checkpoint of format {config['format']}, and this release reads "
            f"formats up to {BASED_FORMAT}. Upgrade gec-study."
        )
    if "base" in config:
        from gec_study.models.pretrained.based import BasedCheckpoint

        return BasedCheckpoint.of(config).load(folder, device)
    shapes = _descendants(Architecture) | {Pretrained.__name__: Pretrained}
    shape = shapes.get(config["architecture"])
    if shape is None:
        raise GecStudyError(
            f"{folder} holds a {config['architecture']} model. Import the code that defines it."
        )
    subwords = load_pieces(folder)
    network = shape(**config["shape"]).build_for(subwords, dropout=0.0)
    load_weights(folder, network)
    return network.to(device).eval(), subwords


def _descendants(base: type) -> dict[str, type]:
    children: list[type] = base.__subclasses__()
    found = {child.__name__: child for child in children}
    for child in children:
        found |= _descendants(child)
    return found
