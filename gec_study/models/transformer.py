"""The Transformer, with one embedding table for source, target and output."""

from functools import partial
from typing import NamedTuple, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gec_study.models.architectures import Transformer
from gec_study.models.interface import Decoding, Seq2Seq, follow_beams
from gec_study.models.positions import sinusoids
from gec_study.models.subwords import PAD
from gec_study.models.transformer_layers import DecoderLayer, EncoderLayer, KeysValues


class Memory(NamedTuple):
    """Each decoder layer's view of the source, made once for all passes and beams."""

    layers: list[KeysValues]
    visible: Tensor


class TransformerNetwork(Seq2Seq):
    def __init__(self, shape: Transformer, vocabulary_size: int, dropout: float) -> None:
        super().__init__()
        self.width = shape.width
        self.dropout = dropout
        self.embedding = nn.Embedding(vocabulary_size, shape.width)
        self.encoder = nn.ModuleList(EncoderLayer(shape, dropout) for _ in range(shape.layers))
        self.decoder = nn.ModuleList(DecoderLayer(shape, dropout) for _ in range(shape.layers))
        last_norm = partial(nn.LayerNorm, shape.width) if shape.norm == "pre" else nn.Identity
        self.encoder_norm, self.decoder_norm = last_norm(), last_norm()
        nn.init.normal_(self.embedding.weight, std=shape.width**-0.5)
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.zeros_(module.bias)
        self._source_attentions = [
            cast(DecoderLayer, each).source_attention for each in self.decoder
        ]
        if shape.start == "copying":
            self._lean_towards_copying()

    @torch.no_grad()
    def _lean_towards_copying(self) -> None:
        """Let what the decoder attends to pass straight to its output."""
        self.embedding.weight *= 0.5
        for attention in self._source_attentions:
            attention.key_value.weight[self.width :] += torch.eye(self.width)
            attention.output.weight += torch.eye(self.width)

    def embed(self, tokens: Tensor, start: int, stop: int) -> Tensor:
        states = self.embedding(tokens) * self.width**0.5
        states = states + sinusoids(start, stop, self.width, tokens.device)
        return F.dropout(states, self.dropout, self.training)

    def encode(self, source: Tensor) -> Memory:
        visible = (source != PAD)[:, None, None]
        states = self.embed(source, 0, source.shape[1])
        for layer in self.encoder:
            states = layer(states, visible)
        states = self.encoder_norm(states)
        return Memory([each.keys_values(states) for each in self._source_attentions], visible)

    def decode(self, memory: Memory, inputs: Tensor) -> Tensor:
        states = self.embed(inputs, 0, inputs.shape[1])
        for layer, source in zip(self.decoder, memory.layers, strict=True):
            states = layer(states, None, source, memory.visible)
        return self.decoder_norm(states)

    def fill(self, memory: Memory, inputs: Tensor, positions: Tensor) -> Tensor:
        visible = (inputs != PAD)[:, None, None]
        states = self.embed(inputs, 0, inputs.shape[1])
        for layer, source in zip(self.decoder, memory.layers, strict=True):
            wanted = positions if layer is self.decoder[-1] else None
            states = layer(states, visible, source, memory.visible, positions=wanted)
        return self.decoder_norm(states)

    def logits(self, features: Tensor) -> Tensor:
        return F.linear(features, self.embedding.weight)

    def begin(self, source: Tensor, beams: int, steps: int) -> Decoding:
        return TransformerDecoding(self, self.encode(source), beams, steps)


class TransformerDecoding:
    """A sentence's beams write to one cache, and a mask shows each beam its own ancestors.

    Following other beams thus reorders the mask and never copies the cache.
    """

    def __init__(self, network: TransformerNetwork, memory: Memory, beams: int, steps: int) -> None:
        self.network = network
        self.memory = Memory(
            [(keys.contiguous(), values.contiguous()) for keys, values in memory.layers],
            memory.visible,
        )
        self.beams = beams
        self.position = 0
        keys = memory.layers[0][0]
        sentences, heads, _, head_width = keys.shape
        self.cache = keys.new_empty(
            len(memory.layers), 2, sentences, heads, steps * beams, head_width
        )
        self.itself = torch.eye(beams, dtype=torch.bool, device=keys.device)
        self.ancestors = self.itself.new_empty(sentences, beams, 0)

    def step(self, tokens: Tensor) -> Tensor:
        itself = self.itself.expand(len(tokens), -1, -1)
        self.ancestors = torch.cat([self.ancestors, itself], dim=2)
        states = self.network.embed(tokens, self.position, self.position + 1)
        for index, layer in enumerate(self.network.decoder):
            states = layer(
                states,
                self.ancestors[:, None],
                self.memory.layers[index],
                self.memory.visible,
                remember=partial(self._remember, index),
            )
        self.position += 1
        return self.network.logits(self.network.decoder_norm(states))

    def _remember(self, layer: int, new: KeysValues) -> KeysValues:
        used = self.position * self.beams
        keys, values = self.cache[layer, :, :, :, : used + self.beams]
        keys[:, :, used:], values[:, :, used:] = new
        return keys, values

    def follow(self, parents: Tensor) -> None:
        self.ancestors = follow_beams(self.ancestors, parents)

    def keep(self, sentences: Tensor) -> None:
        used = self.position * self.beams
        kept = self.cache[:, :, :, :, :used].index_select(2, sentences)
        self.cache = self.cache[:, :, : len(sentences)]
        self.cache[:, :, :, :, :used] = kept
        self.ancestors = self.ancestors[sentences]
        self.memory = Memory(
            [(keys[sentences], values[sentences]) for keys, values in self.memory.layers],
            self.memory.visible[sentences],
        )
