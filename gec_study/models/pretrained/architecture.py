"""The architecture of a published model. Like the others, it loads no torch until it is built."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gec_study.corpora.corpus import Unit
from gec_study.models.architecture import Architecture, NetworkSize, Start
from gec_study.models.pretrained import hub
from gec_study.models.pretrained.config import PretrainedConfig, published_size

if TYPE_CHECKING:
    import torch

    from gec_study.models.interface import Network
    from gec_study.models.pieces import Pieces


@dataclass(frozen=True)
class Pretrained(PretrainedConfig, Architecture):
    """A T5, mT5, BART or decoder-only model, by its Hugging Face name or its folder.

    `prompt` stands before every source. A decoder-only model puts the source where its prompt has
    {sentence}, and also takes `system_prompt` and `examples`. Steps are keyed by the commit that
    `name` and `revision` lead to, or by the folder's content.
    """

    can_fill_masks = True

    @property
    def published_model(self) -> tuple[str, str | None]:
        return self.name, self.revision

    @property
    def reads_masks(self) -> bool:
        return not hub.is_decoder_only(hub.locate(self.name, self.revision))

    def build_for(self, pieces: "Pieces", dropout: float) -> "Network":
        from gec_study.models.pretrained.families import encoder_decoder

        return encoder_decoder(self, pieces, dropout)

    def network_size(self, vocabulary_size: int) -> NetworkSize | None:
        return published_size(self.name, self.revision)

    def check_training(self, unit: Unit, lora: Any, max_length: int, masking: str) -> None:
        from gec_study.models.pretrained.checks import check_training

        check_training(self, unit, lora, max_length, masking)

    def first_network(self, start: Start, device: "torch.device") -> "Network":
        from gec_study.models.pretrained import adapter_checkpoint

        network = adapter_checkpoint.stored_base(start.folder, start.pieces, self, start.dropout)
        if not adapter_checkpoint.needs_base(start.pieces, start.lora):
            return network
        adapter_checkpoint.make_trainable(network, start.lora)
        return adapter_checkpoint.to_device(network, device)

    def save_config(self, folder: Path, start: Start, trained: bool = True) -> None:
        from gec_study.models.pretrained.adapter_checkpoint import AdapterCheckpoint, needs_base

        if trained and not needs_base(start.pieces, start.lora):
            return super().save_config(folder, start)
        base = start.folder.name, str(start.revision), start.pieces.unit
        return AdapterCheckpoint(self, start.lora, *base, trained).write(folder)

    def load_checkpoint(
        self, folder: Path, config: dict[str, Any], device: "torch.device"
    ) -> tuple["Network", "Pieces"]:
        from gec_study.models.pretrained.adapter_checkpoint import AdapterCheckpoint

        if "base" in config:
            return AdapterCheckpoint.of(config).load(folder, device)
        return super().load_checkpoint(folder, config, device)
