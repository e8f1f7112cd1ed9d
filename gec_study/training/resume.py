"""Everything that an interrupted training needs to go on exactly as it would have."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor, nn

from gec_study.models.weights import save_tensors

FILE = "resume.safetensors"


@dataclass
class Progress:
    """The data order follows from the seed and the epoch, so `update` is the data position."""

    update: int = 0
    best_dev_loss: float | None = None
    best_score: float | None = None
    best_epoch: int = 0
    best_update: int = 0
    tokens: int = 0
    seconds: float = 0.0
    scoring_seconds: float | None = None
    peak_memory_megabytes: float | None = None
    # If checkpoints are averaged: the rank and then the update of each, the best first.
    ranked: list[list[float]] = field(default_factory=list)

    @property
    def best_updates(self) -> list[int]:
        return [int(each[-1]) for each in self.ranked]


@dataclass
class TrainingState:
    network: nn.Module
    optimizer: torch.optim.Optimizer
    scaler: torch.amp.GradScaler
    device: torch.device
    progress: Progress = field(default_factory=Progress)

    def save(self, folder: Path) -> None:
        tensors = {f"network/{name}": t for name, t in self.network.state_dict().items()}
        for index, state in self.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": t for name, t in state.items()}
        tensors["random/cpu"] = torch.get_rng_state()
        if self.device.type == "cuda":
            tensors["random/cuda"] = torch.cuda.get_rng_state(self.device)
        plain = {"progress": asdict(self.progress), "scaler": self.scaler.state_dict()}
        save_tensors(folder / FILE, tensors, {"state": json.dumps(plain)})

    def restore(self, folder: Path) -> None:
        if not (folder / FILE).exists():
            return
        groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
        with safe_open(folder / FILE, "pt") as file:
            plain = json.loads(file.metadata()["state"])
            for key in list(file.keys()):
                group, _, name = key.rpartition("/")
                groups[group][name] = file.get_tensor(key).clone()
        self.network.load_state_dict(groups.pop("network"))
        random = groups.pop("random")
        torch.set_rng_state(random["cpu"])
        if self.device.type == "cuda" and "cuda" in random:
            torch.cuda.set_rng_state(random["cuda"], self.device)
        moments = {int(group.split("/")[1]): state for group, state in groups.items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        if plain["scaler"]:
            self.scaler.load_state_dict(plain["scaler"])
        self.progress = Progress(**plain["progress"])
