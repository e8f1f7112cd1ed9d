"""Single-head attention over the source, as the convolutional and recurrent models use it."""

from typing import NamedTuple

import torch
from torch import Tensor


class Source(NamedTuple):
    keys: Tensor
    values: Tensor
    padding: Tensor

    def attend(self, queries: Tensor) -> Tensor:
        """(sentences, n, width) queries, where n counts positions or beams."""
        return self.weights(queries) @ self.values

    def weights(self, queries: Tensor, bias: Tensor | None = None) -> Tensor:
        scores = queries @ self.keys.transpose(1, 2)
        scores = scores if bias is None else scores + bias
        weights = scores.masked_fill(self.padding[:, None], -torch.inf).softmax(dim=-1)
        return weights.to(self.values.dtype)

    def of(self, sentences: Tensor) -> "Source":
        return Source(*(part[sentences] for part in self))
