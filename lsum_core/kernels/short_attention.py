"""Attention in training for many short sequences, on the kernels of `short_attention.c`.

In PyTorch each sequence would take a call of its own, or padding to the longest.
"""

from collections.abc import Callable, Sequence
from ctypes import CDLL
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lsum_core.kernels.library import PANEL
from lsum_core.kernels.memory import empty

LONGEST = 128  # tokens


@dataclass(frozen=True)
class ShortAttention:
    """Sequence n of the queries attends to sequence n of the keys and values, in fp32."""

    kernels: CDLL
    readers: Sequence[int]  # each sequence's length among the queries
    read: Sequence[int]
    causal: bool

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Return the attention's output. It and the three inputs are [rows, heads, head width]."""
        heads, width = queries.shape[1:]
        assert len(self.readers) == len(self.read) and width % PANEL == 0 and queries.is_cpu
        assert all(0 < length <= LONGEST for length in (*self.readers, *self.read))
        assert keys.shape == values.shape == (sum(self.read), heads, width)
        assert len(queries) == sum(self.readers)
        return _Differentiable.apply(self, queries, keys, values)

    def run(self, kernel: Callable[..., None], inputs: Sequence[Tensor], *others: Tensor) -> None:
        inputs = [each.float().contiguous() for each in inputs]
        bounds = [np.cumsum([0, *each], dtype=np.int64) for each in (self.readers, self.read)]
        addresses = *map(Tensor.data_ptr, inputs), *(each.ctypes.data for each in bounds)
        # These are the fields of the kernel's `Batch`.
        batch = np.array([*addresses, len(self.read), *inputs[0].shape[1:], self.causal])
        kernel(batch.ctypes.data, *map(Tensor.data_ptr, others), torch.get_num_threads())


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, attention: ShortAttention, *inputs: Tensor) -> Tensor:
        ctx.attention, out = attention, empty(*inputs[0].shape)
        ctx.save_for_backward(*inputs)
        attention.run(attention.kernels.attend_short, inputs, out)
        return out.to(inputs[0].dtype)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        attention, inputs, d_out = ctx.attention, ctx.saved_tensors, gradients[0].float()
        d_inputs = [empty(*each.shape) for each in inputs]
        kernel = attention.kernels.attend_short_backward
        attention.run(kernel, inputs, d_out.contiguous(), *d_inputs)
        return None, *d_inputs  # Autograd gives each the type of its input.
