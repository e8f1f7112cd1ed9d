"""What training minimises. To add an objective, subclass `Objective`.

Objectives import their arithmetic only to use it, so planning a study does not load torch.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from gec_study.models.architecture import Architecture
from gec_study.settings import Settings

if TYPE_CHECKING:
    from torch import Tensor

    from gec_study.models.interface import Seq2Seq
    from gec_study.training.batching import Batch


@dataclass(frozen=True)
class Objective(Settings, ABC):
    """A loss. Define `terms` and `weights`; the other methods are optional."""

    fills_masks: ClassVar[bool] = False
    # Whether losses are divided by the number of pairs, and not of target tokens.
    per_sentence: ClassVar[bool] = False
    # Whether its terms use `batch.weights`. If not, a recipe's edit_weight is refused.
    weighs_tokens: ClassVar[bool] = False

    @abstractmethod
    def terms(self, network: "Seq2Seq", batch: "Batch", smoothing: float) -> "dict[str, Tensor]":
        """Each loss term, summed over the batch. The loop divides all by the target tokens."""

    @abstractmethod
    def weights(self, progress: float) -> dict[str, float]:
        """Each term's weight, when `progress` of the planned updates are done."""

    def needs(self, model: Architecture) -> str:
        """What it needs in place of `model`. Empty if it can train that."""
        if not model.autoregressive:
            return "an autoregressive model"
        return "a Transformer" if self.fills_masks and not model.can_fill_masks else ""

    def curves(self, progress: float) -> dict[str, float]:
        """Anything else worth plotting."""
        return {}

    def dev_loss(self, network: "Seq2Seq", batch: "Batch") -> "Tensor":
        """What chooses the best checkpoint, summed over the batch: the unsmoothed AR loss."""
        from gec_study.training.losses import cross_entropy

        return cross_entropy(network, batch, smoothing=0.0)


@dataclass(frozen=True)
class CrossEntropy(Objective):
    """Plain training of a decoder or a tagger, with the recipe's label smoothing."""

    weighs_tokens = True

    def needs(self, model: Architecture) -> str:
        return "" if model.predicts_tags else super().needs(model)

    def terms(self, network: "Seq2Seq", batch: "Batch", smoothing: float) -> "dict[str, Tensor]":
        from gec_study.training.losses import cross_entropy

        return {"ar": cross_entropy(network, batch, smoothing)}

    def weights(self, progress: float) -> dict[str, float]:
        return {"ar": 1.0}


@dataclass(frozen=True)
class JointARNAR(Objective):
    """Cao et al. (2023): λ·NAR + (1 − λ)·AR + α·KL, with λ rising linearly to `max_lambda`."""

    mask_ratio: float
    kl_weight: float
    max_lambda: float = 1.0

    fills_masks = weighs_tokens = True

    def __post_init__(self) -> None:
        self._expect_within("mask_ratio", "(0, 1)")
        self._expect_within("kl_weight", "[0, inf)")
        self._expect_within("max_lambda", "[0, 1]")

    def terms(self, network: "Seq2Seq", batch: "Batch", smoothing: float) -> "dict[str, Tensor]":
        from gec_study.training.losses import joint_losses

        return joint_losses(network, batch, self.mask_ratio, smoothing)

    def weights(self, progress: float) -> dict[str, float]:
        nar = self.max_lambda * progress
        return {"ar": 1 - nar, "nar": nar, "kl": self.kl_weight}

    def curves(self, progress: float) -> dict[str, float]:
        return {"lambda": self.weights(progress)["nar"]}


@dataclass(frozen=True)
class MaskedLM(Objective):
    """Ghazvininejad et al. (2019), for a `CMLM`: fill uniform masks, and predict the length."""

    length_weight: float = 0.1

    weighs_tokens = True

    def __post_init__(self) -> None:
        self._expect_within("length_weight", "(0, inf)")

    def needs(self, model: Architecture) -> str:
        return "" if model.predicts_length else "a CMLM"

    def terms(self, network: "Seq2Seq", batch: "Batch", smoothing: float) -> "dict[str, Tensor]":
        from gec_study.training.masked_losses import cmlm_losses, mask_generator, uniform_masks

        masks = uniform_masks(batch.target.layout, mask_generator())
        return cmlm_losses(network, batch, masks, smoothing)

    def weights(self, progress: float) -> dict[str, float]:
        return {"nar": 1.0, "length": self.length_weight}

    def dev_loss(self, network: "Seq2Seq", batch: "Batch") -> "Tensor":
        """A CMLM has no AR loss. Every evaluation of a batch fills the same masks."""
        from numpy.random import default_rng

        from gec_study.training.masked_losses import cmlm_losses, uniform_masks

        masks = uniform_masks(batch.target.layout, default_rng(batch.tokens))
        terms = cmlm_losses(network, batch, masks, smoothing=0.0)
        return terms["nar"] + self.length_weight * terms["length"]


@dataclass(frozen=True)
class JANUS(Objective):
    """Liang et al. (2022): AR and NAR passes, each drawn towards an auxiliary one between them."""

    mask_ratio: float = 0.7
    kl_weight: float = 1.0

    weighs_tokens = True

    def __post_init__(self) -> None:
        self._expect_within("mask_ratio", "(0, 1]")
        self._expect_within("kl_weight", "[0, inf)")

    def needs(self, model: Architecture) -> str:
        usable = model.can_fill_masks and model.autoregressive and not model.published_model
        return "" if usable else "a Transformer that is trained from nothing"

    def terms(self, network: "Seq2Seq", batch: "Batch", smoothing: float) -> "dict[str, Tensor]":
        from gec_study.training.masked_losses import janus_losses, mask_generator, span_masks

        masks = span_masks(batch.target.layout, self.mask_ratio, mask_generator())
        return janus_losses(network, batch, masks, smoothing)

    def weights(self, progress: float) -> dict[str, float]:
        kl = {"ar_nar_kl": 1, "nar_auxiliary_kl": 1, "ar_auxiliary_kl": 3}
        losses = {"ar": 1.0, "nar": 0.5, "auxiliary": 0.5}
        return losses | {name: self.kl_weight * weight for name, weight in kl.items()}
