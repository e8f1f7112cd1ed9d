"""The tagger's settings. Like the other architectures, it loads no torch until it is built."""

import json
import os
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gec_study.corpora.corpus import Unit
from gec_study.errors import GecStudyError
from gec_study.models.architecture import Architecture, NetworkSize, Start
from gec_study.models.pretrained import hub
from gec_study.models.pretrained.config import as_model_name, published_size
from gec_study.models.tagger.pieces import EditTags
from gec_study.models.tagger.tags import FIXED

if TYPE_CHECKING:
    import torch

    from gec_study.models.interface import Network

_SIZES = ("layers", "width", "feed_forward", "heads")


@dataclass(frozen=True)
class Tagger(Architecture):
    """Gives each word a tag that keeps, deletes, replaces or inflects it, or appends to it.

    The `tags` most frequent ones are learnt from the vocabulary's data. `encoder` is the Hugging
    Face name or the folder of a BERT-like model. Without it, a Transformer encoder of this size is
    trained from nothing. `Decode` takes its `passes`, `edit_bias` and `min_error_probability`.
    """

    encoder: str | None = field(default=None, metadata={"in_key": False})
    _: KW_ONLY
    revision: str | None = field(default=None, metadata={"in_key": False})
    tags: int = 1000
    layers: int = 4
    width: int = 256
    feed_forward: int = 512
    heads: int = 4

    autoregressive, predicts_tags = False, True

    def __post_init__(self) -> None:
        self._expect_whole(*_SIZES)
        self._expect_whole("tags", least=len(FIXED))
        self._expect("width", self.width % self.heads == 0, f"a multiple of {self.heads} heads")
        if self.encoder is not None:
            named = isinstance(self.encoder, str | os.PathLike) and bool(str(self.encoder).strip())
            self._expect("encoder", named, "a model's Hugging Face name, or its folder")
            object.__setattr__(self, "encoder", as_model_name(self.encoder))
            for name in _SIZES:
                own = getattr(self, name) == getattr(Tagger, name)
                self._expect(name, own, "no size, since a pretrained encoder has its own")

    @property
    def title(self) -> str:
        return f"{Path(self.encoder).name} tagger" if self.encoder else "Tagger"

    @property
    def published_model(self) -> tuple[str, str | None] | None:
        return (self.encoder, self.revision) if self.encoder else None

    @property
    def labels(self) -> EditTags:
        return EditTags(self.tags)

    @property
    def search_options(self) -> set[str]:
        return {"edit_bias", "min_error_probability"}

    @property
    def forms_ensembles(self) -> bool:
        return True

    def build_for(self, pieces: Any, dropout: float) -> "Network":
        if self.encoder:
            from gec_study.models.tagger.pretrained import PretrainedTagger

            return PretrainedTagger(pieces, dropout)
        from gec_study.models.tagger.network import EncoderTagger

        return EncoderTagger(self, len(pieces), len(pieces.tags), dropout)

    def first_network(self, start: Start, device: "torch.device") -> "Network":
        network: Any = self.build_for(start.pieces, start.dropout)
        if self.encoder:
            network.load_encoder(start.folder)
        return network

    def network_size(self, vocabulary_size: int) -> NetworkSize | None:
        if not self.encoder:
            rows = self.layers * (4 * self.width + 2 * self.feed_forward) + self.tags
            return NetworkSize(rows * self.width, self.layers, vocabulary_size * self.width)
        size = published_size(self.encoder, self.revision)
        return size and size._replace(weights=size.weights - size.embeddings)

    def check_training(self, unit: Unit, lora: Any, max_length: int, masking: str) -> None:
        if not self.encoder:
            return
        from gec_study.models.tagger.pretrained import UNUSED_POSITIONS

        if not hub.is_encoder(folder := hub.locate(self.encoder, self.revision)):
            raise GecStudyError(
                f"{self.encoder} has a decoder, so give it to Pretrained. A Tagger takes a model "
                f"of one of the types {', '.join(hub.ENCODERS)}."
            )
        config = json.loads((folder / "config.json").read_bytes())
        if (room := config["max_position_embeddings"] - UNUSED_POSITIONS) < max_length:
            raise GecStudyError(
                f"{self.encoder} reads {room:,} pieces at most. Lower the recipe's max_length from "
                f"{max_length:,} to that."
            )
