"""Linear layers with packed weights, by `products.c`."""

import ctypes
from functools import cached_property

import torch.nn.functional as F
from torch import Tensor

from gec_study.models.kernels import library


class PackedWeight:
    """It is packed at its first use, and must not change after that."""

    def __init__(self, weight: Tensor) -> None:
        self._weight = weight.detach()
        self._columns, self._depth = weight.shape

    @cached_property
    def panels(self) -> Tensor:
        width = ctypes.c_int64.in_dll(library.loaded(), "panel_width").value
        spare = -self._columns % width
        whole = F.pad(self._weight, (0, 0, 0, spare)) if spare else self._weight
        return whole.unflatten(0, (-1, width)).transpose(1, 2).contiguous()

    def linear(self, inputs: Tensor, bias: Tensor | None) -> Tensor:
        *shape, depth = inputs.shape
        if depth != self._depth or not (size := inputs.numel()):
            return F.linear(inputs, self._weight, bias)
        out = inputs.new_empty((*shape, self._columns))
        sides = (inputs.contiguous(), size // depth, depth, self.panels, self._columns)
        library.call("multiply", *sides, bias, out)
        return out
