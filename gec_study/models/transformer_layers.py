"""Attention and the Transformer's layers."""

from collections.abc import Callable

import torch.nn.functional as F
from torch import Tensor, nn

from gec_study.models.architectures import Transformer

KeysValues = tuple[Tensor, Tensor]


class Attention(nn.Module):
    """Keys and values are made apart from their use, so that they can be kept and shared."""

    def __init__(self, shape: Transformer) -> None:
        super().__init__()
        self.heads = shape.heads
        self.query = nn.Linear(shape.width, shape.width)
        self.key_value = nn.Linear(shape.width, 2 * shape.width)
        self.output = nn.Linear(shape.width, shape.width)

    def keys_values(self, states: Tensor) -> KeysValues:
        keys, values = self.key_value(states).unflatten(-1, (2, self.heads, -1)).unbind(2)
        return keys.transpose(1, 2), values.transpose(1, 2)

    def forward(self, states: Tensor, seen: KeysValues, visible: Tensor | None) -> Tensor:
        """With no `visible` mask, attention is causal."""
        queries = self.query(states).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        mixed = F.scaled_dot_product_attention(queries, *seen, visible, is_causal=visible is None)
        return self.output(mixed.transpose(1, 2).flatten(2))


class Residual(nn.Module):
    def __init__(self, shape: Transformer, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(shape.width)
        self.norm_first = shape.norm == "pre"
        self.dropout = dropout

    def enter(self, states: Tensor) -> Tensor:
        return self.norm(states) if self.norm_first else states

    def leave(self, states: Tensor, change: Tensor) -> Tensor:
        states = states + F.dropout(change, self.dropout, self.training)
        return states if self.norm_first else self.norm(states)


class EncoderLayer(nn.Module):
    def __init__(self, shape: Transformer, dropout: float) -> None:
        super().__init__()
        self.attention = Attention(shape)
        self.around_attention = Residual(shape, dropout)
        self.expand = nn.Linear(shape.width, shape.feed_forward)
        self.contract = nn.Linear(shape.feed_forward, shape.width)
        self.around_feed_forward = Residual(shape, dropout)

    def forward(self, states: Tensor, visible: Tensor) -> Tensor:
        entered = self.around_attention.enter(states)
        change = self.attention(entered, self.attention.keys_values(entered), visible)
        return self.feed_forward(self.around_attention.leave(states, change))

    def feed_forward(self, states: Tensor) -> Tensor:
        hidden = F.relu(self.expand(self.around_feed_forward.enter(states)))
        return self.around_feed_forward.leave(states, self.contract(hidden))


class DecoderLayer(EncoderLayer):
    def __init__(self, shape: Transformer, dropout: float) -> None:
        super().__init__(shape, dropout)
        self.source_attention = Attention(shape)
        self.around_source_attention = Residual(shape, dropout)

    def forward(  # type: ignore[override]
        self,
        states: Tensor,
        visible: Tensor | None,
        source: KeysValues,
        source_visible: Tensor,
        *,
        remember: Callable[[KeysValues], KeysValues] | None = None,
        positions: Tensor | None = None,
    ) -> Tensor:
        """`remember` adds this step to a cache; `positions` limits the output to those places."""
        entered = self.around_attention.enter(states)
        seen = self.attention.keys_values(entered)
        if remember is not None:
            seen = remember(seen)
        if positions is not None:
            index = positions[:, :, None].expand(-1, -1, states.shape[-1])
            states, entered = states.gather(1, index), entered.gather(1, index)
        states = self.around_attention.leave(states, self.attention(entered, seen, visible))
        entered = self.around_source_attention.enter(states)
        change = self.source_attention(entered, source, source_visible)
        return self.feed_forward(self.around_source_attention.leave(states, change))
