"""The Transformer that is trained from nothing: sinusoids, and one embedding table for all."""

from typing import Any

import torch
from torch import Tensor, nn

from gec_study.models.dropout import dropout
from gec_study.models.positions import sinusoid_rates
from gec_study.models.products import linear
from gec_study.models.sentences import Sentences
from gec_study.models.transformer.attention import Attention
from gec_study.models.transformer.layers import LayerConfig
from gec_study.models.transformer.network import EncoderDecoder, Memory


class TransformerNetwork(EncoderDecoder):
    rates: Tensor
    phases: Tensor

    def __init__(self, config: Any, vocabulary_size: int, rate: float) -> None:
        design = LayerConfig(
            width=config.width,
            heads=config.heads,
            head_width=config.width // config.heads,
            feed_forward=config.feed_forward,
            encoder_layers=config.layers,
            decoder_layers=config.decoder_layers or config.layers,
            norm_first=config.norm == "pre",
        )
        super().__init__(design, vocabulary_size, rate)
        for name, values in zip(("rates", "phases"), sinusoid_rates(config.width), strict=True):
            self.register_buffer(name, values, persistent=False)
        nn.init.normal_(self.embedding.weight, std=config.width**-0.5)
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.zeros_(module.bias)
        if config.start == "copying":
            self._lean_towards_copying()

    @torch.no_grad()
    def _lean_towards_copying(self) -> None:
        """Let what the decoder attends to pass straight to its output."""
        width = self.design.width
        self.embedding.weight *= 0.5
        for layer in self.decoder_layers:
            layer.source_attention.key_value.weight[width:] += torch.eye(width)
            layer.source_attention.output.weight += torch.eye(width)

    def embed(self, tokens: Tensor, positions: Tensor, in_decoder: bool) -> Tensor:
        signals = (positions[:, None] * self.rates).add_(self.phases).sin_()
        return torch.add(signals, self.embedding(tokens), alpha=self.design.width**0.5)

    def decode_in_view(
        self, memory: Memory, inputs: Sentences, positions: Tensor, visible: Tensor
    ) -> Tensor:
        """Decodes rows at any `positions`, which attend only to what `visible` shows them."""
        layout = inputs.layout
        states = dropout(self.embed(inputs.tokens, positions, True), self.rate, self.training)
        attend = Attention(self.design, layout, layout, visible=visible)
        return self._through_decoder(memory, layout, states, attend)

    def logits(self, features: Tensor) -> Tensor:
        return linear(features, self.embedding.weight)
