"""The base of every architecture: a network's settings, and all that training asks of them.

An architecture imports its network only to build it, so planning a study does not load torch.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self
from weakref import WeakValueDictionary

from gec_study.corpora.corpus import Unit
from gec_study.errors import GecStudyError
from gec_study.settings import Settings
from gec_study.user_code.origin import is_users
from gec_study.user_code.saving import saved

if TYPE_CHECKING:
    import torch

    from gec_study.models.interface import Network
    from gec_study.models.pieces import Labels, Pieces
    from gec_study.models.pretrained.lora import LoRA

# The folder of a checkpoint that holds the source of a user's architecture.
CODE = "code"
BEAM_SEARCH_OPTIONS = {"threshold", "length_penalty", "n_best", "edit_bias"}
# A checkpoint that one of these made is loaded without running the source that it keeps.
in_memory: "WeakValueDictionary[int, Architecture]" = WeakValueDictionary()


class NetworkSize(NamedTuple):
    """`weights` multiply each token, and `embeddings` are only looked up."""

    weights: float
    layers: float
    embeddings: float = 0
    # How many calls a layer takes in training, where it cannot do all positions at once.
    calls: int = 1


@dataclass(frozen=True)
class Start:
    """What a training starts from. `folder` is its vocabulary's, with any published weights."""

    folder: Path
    pieces: "Pieces"
    revision: str | None
    dropout: float = 0.0
    lora: "LoRA | None" = None


@dataclass(frozen=True, kw_only=True)
class Architecture(Settings):
    """The settings of a network. Define `build`; the other methods are optional.

    A checkpoint keeps the settings, and for a class of your own its source too.
    """

    can_fill_masks: ClassVar[bool] = False
    predicts_length: ClassVar[bool] = False
    # Whether it has no decoder, and its network defines `target_logits`.
    predicts_tags: ClassVar[bool] = False
    # As its network's. If False, only an objective that says so can train it.
    autoregressive: ClassVar[bool] = True
    _not_in_key: ClassVar[tuple[str, ...]] = ("title",)

    def __new__(cls, *values: Any, **named: Any) -> Self:
        if cls.build is Architecture.build and cls.build_for is Architecture.build_for:
            raise GecStudyError(f"{cls.__name__} does not define build. Add that to it.")
        made = super().__new__(cls)
        in_memory[id(made)] = made
        return made

    @property
    def title(self) -> str:
        return type(self).__name__

    @property
    def published_model(self) -> tuple[str, str | None] | None:
        """The name and revision of a published model, whose vocabulary and weights it uses."""
        return None

    @property
    def writes_ordinary_text(self) -> bool:
        """Whether its output must be tokenised again."""
        return bool(self.published_model) and not self.predicts_tags

    @property
    def labels(self) -> "Labels | None":
        """What it predicts in place of subwords. They are learnt with its vocabulary."""
        return None

    @property
    def reads_masks(self) -> bool:
        """Whether a source may hold the mask token, as it does with source dropout."""
        return True

    @property
    def search_options(self) -> set[str]:
        """The settings of `Decode` that it takes, beyond `beam` and `passes`."""
        return BEAM_SEARCH_OPTIONS if self.autoregressive else {"iterations"}

    @property
    def forms_ensembles(self) -> bool:
        return self.autoregressive

    def build(self, vocabulary_size: int, dropout: float) -> "Network":
        """A network with its first weights."""
        raise NotImplementedError

    def build_for(self, pieces: "Pieces", dropout: float) -> "Network":
        """Define this in place of `build` if the network needs the tokeniser itself."""
        return self.build(len(pieces), dropout)

    def training_labels(self, source: Sequence[int], target: Sequence[int]) -> Sequence[int]:
        """What a batch holds as its target for this pair of token ids. A tagger gives tags."""
        return target

    def network_size(self, vocabulary_size: int) -> NetworkSize | None:
        """For the estimates of `--plan`."""
        return None

    def check_training(self, unit: Unit, lora: Any, max_length: int, masking: str) -> None:
        """Raise, quickly, if it cannot be trained so. `masking` names an objective that masks."""

    def first_network(self, start: Start, device: "torch.device") -> "Network":
        return self.build_for(start.pieces, start.dropout)

    def save_config(self, folder: Path, start: Start) -> None:
        """Write all of a checkpoint but its weights."""
        from gec_study.models.weights import write_config

        if is_users(type(self)):
            write_config(folder, {"architecture": type(self).__name__, "code": saved(self).hash})
            saved(self).write(folder / CODE)
        else:
            write_config(folder, {"architecture": type(self).__name__, "shape": asdict(self)})
        start.pieces.save(folder)

    def load_checkpoint(
        self, folder: Path, config: dict[str, Any], device: "torch.device"
    ) -> tuple["Network", "Pieces"]:
        from gec_study.models.vocabularies import load_pieces
        from gec_study.models.weights import load_weights

        pieces = load_pieces(folder)
        pieces = self.labels.load(folder, pieces) if self.labels else pieces
        network = self.build_for(pieces, dropout=0.0)
        load_weights(folder, network)
        return network.to(device).eval(), pieces
