"""All of a decoder's layers in one call, on the kernel of `decoder.c`."""

from collections.abc import Sequence
from ctypes import CDLL
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lsum_core.kernels.attention import Shape, StepAttention
from lsum_core.kernels.linear import PackedLinear
from lsum_core.kernels.memory import empty
from lsum_core.kernels.norm import AddAndNorm


class Block(NamedTuple):
    first: PackedLinear
    last: PackedLinear
    norm: AddAndNorm


class FusedDecoder:
    def __init__(self, kernels: CDLL, shape: Shape, blocks: Sequence[Block]) -> None:
        """Take each layer's attention to the summary and to the source, and its feed-forward."""
        self._kernels, self._shape, self._held = kernels, shape, blocks
        width, inner = shape.heads * shape.width, blocks[2].first.outputs
        self._width, self._widest = width, max(3 * width, inner)
        sizes = [(3 * width, width), (width, width), (inner, inner)] * shape.layers
        for (first, last, norm), between in zip(blocks, sizes, strict=True):
            assert first.inputs == last.outputs == norm.width == width
            assert (first.outputs, last.inputs) == between
        self._blocks = np.array([part.address for block in blocks for part in block])

    def __call__(self, rows: Tensor, attention: StepAttention) -> Tensor:
        assert attention.shape == self._shape and rows.shape == (attention.rows, self._width)
        states, spare, attended = empty(3, *rows.shape)
        inner, step = empty(len(rows), self._widest), attention.step_fields()
        buffers = map(Tensor.data_ptr, (states.copy_(rows), spare, attended, inner))
        addresses = self._blocks.ctypes.data, step.ctypes.data, *buffers
        self._kernels.decode_layers(*addresses, torch.get_num_threads())
        return states
