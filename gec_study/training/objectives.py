"""What training minimises. To add an objective, subclass `Objective`.

Objectives import their arithmetic only to use it, so planning a study does not load torch.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from gec_study.settings import Settings

if TYPE_CHECKING:
    from torch import Tensor

    from gec_study.models.interface import Seq2Seq
    from gec_study.training.batching import Batch


@dataclass(frozen=True)
class Objective(Settings, ABC):
    fills_masks: ClassVar[bool] = False

    @abstractmethod
    def terms(self, network: "Seq2Seq", batch: "Batch", smoothing: float) -> "dict[str, Tensor]":
        """Each loss term, summed over the batch. The loop divides all by the target tokens."""

    @abstractmethod
    def weights(self, progress: float) -> dict[str, float]:
        """Each term's weight, when `progress` of the planned updates are done."""

    def curves(self, progress: float) -> dict[str, float]:
        """Anything else worth plotting."""
        return {}

    def dev_loss(self, network: "Seq2Seq", batch: "Batch") -> "Tensor":
        """What chooses the best checkpoint, summed over the batch: the unsmoothed AR loss."""
        from gec_study.training.losses import autoregressive_loss

        return autoregressive_loss(network, batch, smoothing=0.0)


@dataclass(frozen=True)
class CrossEntropy(Objective):
    def terms(self, network: "Seq2Seq", batch: "Batch", smoothing: float) -> "dict[str, Tensor]":
        from gec_study.training.losses import autoregressive_loss

        return {"ar": autoregressive_loss(network, batch, smoothing)}

    def weights(self, progress: float) -> dict[str, float]:
        return {"ar": 1.0}


@dataclass(frozen=True)
class JointARNAR(Objective):
    """Cao et al. (2023): λ·NAR + (1 − λ)·AR + α·KL, with λ rising linearly to `max_lambda`."""

    mask_ratio: float
    kl_weight: float
    max_lambda: float = 1.0

    fills_masks = True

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
