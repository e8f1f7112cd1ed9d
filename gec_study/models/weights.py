"""The files of a checkpoint: safetensors weights and a JSON config. There are no pickles."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import nn

from gec_study.durable import commit

WEIGHTS = "model.safetensors"
CONFIG = "config.json"
# In transformers' config of an export that is a checkpoint too, this holds the checkpoint's.
OWN_CONFIG = "gec_study"
# Format 2 adds checkpoints that refer to a pretrained base.
FORMAT = 2


def write_config(folder: Path, config: dict[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    text = json.dumps({"format": FORMAT} | config, indent=2, default=lambda number: number.item())
    (folder / CONFIG).write_text(text, encoding="utf-8")


def save_weights(folder: Path, network: nn.Module) -> None:
    save_tensors(folder / WEIGHTS, network.state_dict())


def load_weights(folder: Path, network: nn.Module) -> None:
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
