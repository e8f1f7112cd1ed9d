"""The architectures that are trained from nothing."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from gec_study.models.architecture import Architecture, NetworkSize
from gec_study.settings import added_later

if TYPE_CHECKING:
    from gec_study.models.interface import Seq2Seq


@dataclass(frozen=True, kw_only=True)
class Transformer(Architecture):
    """Vaswani et al. (2017). The defaults are its base model.

    `start="copying"` changes the initial weights alone, so that a short run soon learns to copy.
    The decoder has `decoder_layers`, which by default are as many as the encoder's `layers`.
    """

    layers: int = 6
    width: int = 512
    feed_forward: int = 2048
    heads: int = 8
    norm: str = "post"
    start: str = "random"
    decoder_layers: int | None = added_later(None)

    can_fill_masks = True

    def __post_init__(self) -> None:
        self._expect_whole("layers", "width", "feed_forward", "heads")
        self._expect("width", self.width % self.heads == 0, f"a multiple of {self.heads} heads")
        if self.decoder_layers is not None:
            self._expect_whole("decoder_layers")
        self._expect_one_of("norm", ("pre", "post"))
        self._expect_one_of("start", ("random", "copying"))

    def build(self, vocabulary_size: int, dropout: float) -> "Seq2Seq":
        from gec_study.models.transformer.scratch import TransformerNetwork

        return TransformerNetwork(self, vocabulary_size, dropout)

    def network_size(self, vocabulary_size: int) -> NetworkSize:
        layers = self.layers + (decoder := self.decoder_layers or self.layers)
        rows = layers * (4 * self.width + 2 * self.feed_forward) + decoder * 4 * self.width
        return NetworkSize((rows + vocabulary_size) * self.width, layers)


@dataclass(frozen=True, kw_only=True)
class CMLM(Transformer):
    """Ghazvininejad et al. (2019): a Transformer that predicts a length and fills in masks.

    Train it with `MaskedLM`. `Decode` takes its length candidates as `beam`, and its `iterations`.
    """

    autoregressive = False
    predicts_length = True

    def build(self, vocabulary_size: int, dropout: float) -> "Seq2Seq":
        from gec_study.models.transformer.cmlm import MaskedNetwork

        return MaskedNetwork(self, vocabulary_size, dropout)


@dataclass(frozen=True, kw_only=True)
class CNN(Architecture):
    """Gehring et al. (2017). `output_width=None` reuses the input embeddings for the output."""

    layers: int = 20
    width: int = 512
    kernel: int = 3
    output_width: int | None = 256

    def __post_init__(self) -> None:
        self._expect_whole("layers", "width", "kernel")
        self._expect("kernel", self.kernel % 2 == 1, "an odd number")
        if self.output_width is not None:
            self._expect_whole("output_width")

    def build(self, vocabulary_size: int, dropout: float) -> "Seq2Seq":
        from gec_study.models.convolutional import ConvolutionalNetwork

        return ConvolutionalNetwork(self, vocabulary_size, dropout)

    def network_size(self, vocabulary_size: int) -> NetworkSize:
        squares = self.layers * (4 * self.kernel + 2) + 4
        return NetworkSize((squares * self.width + vocabulary_size) * self.width, 2 * self.layers)


@dataclass(frozen=True, kw_only=True)
class LSTM(Architecture):
    """Luong et al. (2015), one layer a side. `tied` reuses the input embeddings for the output.

    `attention="location"` also scores each source position by its distance from the one attended
    to last, and passes the source's embeddings on. A small model then copies without skipping.
    """

    width: int = 512
    tied: bool = False
    attention: str = added_later("content")

    def __post_init__(self) -> None:
        self._expect_whole("width")
        self._expect_one_of("attention", ("content", "location"))

    def build(self, vocabulary_size: int, dropout: float) -> "Seq2Seq":
        from gec_study.models.recurrent import RecurrentNetwork

        return RecurrentNetwork(self, vocabulary_size, dropout)

    def network_size(self, vocabulary_size: int) -> NetworkSize:
        return NetworkSize((23 * self.width + vocabulary_size) * self.width, 2, calls=7)
