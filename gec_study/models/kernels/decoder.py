"""A Transformer's decoder layers in one call, by `decoder.c`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from gec_study.models.kernels import library
from gec_study.models.kernels.attention import Keys
from gec_study.models.products import Linear

# In the order of the enumeration and the structure in `decoder.c`.
ACTIVATIONS = ("relu", "gelu", "gelu_new", "silu")
SHAPE = ("width", "heads", "head_width", "feed_forward", "decoder_layers")
SWITCHES = ("norm_first", "rms_norm", "gated")


def can_decode(network: Any) -> bool:
    """It takes plain layers with packed weights. A LoRA layer's `weight` lacks its adapter."""
    design = network.design
    linears = (each for layer in network.decoder_layers for each in _linears(layer))
    return (
        not network.training
        and design.activation in ACTIVATIONS
        and design.width % 8 == design.feed_forward % 8 == 0
        and all(type(each) is Linear and hasattr(each.weight, "packed") for each in linears)
    )


class Decoder:
    """For one batch: each layer's cache, and its keys and values of the sources."""

    def __init__(self, network: Any, caches: Sequence[Tensor], sources: Sequence[Tensor]) -> None:
        self._design = design = network.design
        # The kernel gets only their addresses, so they are kept alive here.
        self._tensors = [
            tensor
            for layer, cache, source in zip(network.decoder_layers, caches, sources, strict=True)
            for tensor in (*_weights(layer), cache, source.contiguous())
        ]
        self._tensors += _of_norm(network.decoder_norm)
        self._layers = np.array([0 if t is None else t.data_ptr() for t in self._tensors], np.int64)
        settings = [getattr(design, name) for name in (*SHAPE, *SWITCHES)]
        self._settings = np.array([*settings, ACTIVATIONS.index(design.activation)], np.int64)
        hidden = design.feed_forward * (1 + design.gated)
        self._widest = max(design.width, 2 * design.heads * design.head_width, hidden)

    def __call__(self, states: Tensor, slots: np.ndarray, keys: Keys, source_keys: Keys) -> Tensor:
        """From embedded tokens, which it overwrites, to features. Each is cached in its slot."""
        rows, design = len(states), self._design
        out, scratch = states.new_empty(states.shape), states.new_empty(3, rows * self._widest)
        places = 0 if keys.bias is None else keys.bias.shape[-1]
        library.call(
            "decode",
            *(self._settings, self._layers, self._layers[-2:], design.epsilon, design.scale),
            *(states.contiguous(), rows, slots),
            *(keys.firsts, keys.counts, keys.slots, keys.bias, keys.places, places),
            *(source_keys.firsts, source_keys.counts, scratch, rows * self._widest, out),
        )
        return out


def _linears(layer: Any) -> tuple[Any, ...]:
    own, source = layer.attention, layer.source_attention
    attentions = own.query, own.key_value, own.output, source.query, source.output
    return *attentions, layer.expand, layer.contract


def _weights(layer: Any) -> list[Tensor | None]:
    found = [part for each in _linears(layer) for part in (each.weight.packed.panels, each.bias)]
    residuals = layer.around_attention, layer.around_source_attention, layer.around_feed_forward
    return found + [part for residual in residuals for part in _of_norm(residual.norm)]


def _of_norm(norm: Any) -> list[Tensor | None]:
    return [getattr(norm, "weight", None), getattr(norm, "bias", None)]
