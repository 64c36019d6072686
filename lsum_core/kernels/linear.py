"""A linear layer in int8, on the kernel of `linear.c`."""

from ctypes import CDLL

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lsum_core.errors import UserError
from lsum_core.kernels.memory import empty, in_huge_pages

BLOCK, STRIP = 64, 32  # The kernel pads the inputs and the outputs to multiples of these.
DAMAGED = "The model's weights are damaged: some are not finite numbers."


class PackedLinear:
    """It has a scale for each row of the input, so no row's result depends on its neighbours."""

    def __init__(self, kernels: CDLL, weight: Tensor, bias: Tensor, *, gelu: bool = False) -> None:
        """With `gelu`, the activation is applied while the result is still in registers."""
        self._kernels, (self.outputs, self.inputs) = kernels, weight.shape
        self._padded, outputs = -(-self.inputs // BLOCK) * BLOCK, -(-self.outputs // STRIP) * STRIP
        self._weights = in_huge_pages(outputs, self._padded)
        self._scales, self._bias = empty(2, outputs).zero_()
        self._bias[: self.outputs] = bias
        self._offsets = empty(outputs, dtype=torch.int32).zero_()
        tensors = self._weights, self._scales, self._offsets, self._bias
        # These are the fields of the kernel's `Layer`.
        self._layer = np.array([*map(Tensor.data_ptr, tensors), *weight.shape, gelu])
        self.address = self._layer.ctypes.data
        weight = weight.to("cpu", torch.float32).contiguous()
        kernels.pack(self.address, weight.data_ptr())
        if not (self._scales + self._bias).isfinite().all():  # Bytes would hide the damage.
            raise UserError(DAMAGED)

    def __call__(self, rows: Tensor) -> Tensor:
        return self._multiply(rows, 0)

    def __getitem__(self, outputs: Tensor) -> Tensor:
        """Return these outputs' rounded weights, so that a tied embedding table needs no copy."""
        outputs, weights = outputs.long().contiguous(), empty(len(outputs), self._padded)
        assert outputs.is_cpu and 0 <= outputs.min() <= outputs.max() < self.outputs
        self._kernels.unpack(self.address, outputs.data_ptr(), len(outputs), weights.data_ptr())
        return weights[:, : self.inputs]

    def strips(self, outputs: NDArray[np.int64] | None = None) -> NDArray[np.bool]:
        """Return for each strip whether it has any of these outputs, which by default are all."""
        wanted = np.zeros(-(-self.outputs // STRIP), bool)
        wanted[slice(None) if outputs is None else outputs // STRIP] = True
        return wanted

    def log_softmax(self, rows: Tensor, wanted: NDArray[np.bool]) -> Tensor:
        """Return log-probabilities among each row's `wanted` strips, and compute no others."""
        assert wanted.shape == (len(rows), -(-self.outputs // STRIP))
        by_strip = np.ascontiguousarray(wanted.T, bool)
        out, threads = self._multiply(rows, by_strip.ctypes.data), torch.get_num_threads()
        self._kernels.log_softmax(out.data_ptr(), *out.shape, by_strip.ctypes.data, threads)
        return out

    def _multiply(self, rows: Tensor, wanted: int) -> Tensor:
        count, inputs = rows.shape
        assert inputs == self.inputs and rows.dtype is torch.float32 and rows.is_cpu
        rows, out = rows.contiguous(), empty(count, self.outputs)
        threads = torch.get_num_threads()
        self._kernels.linear(self.address, rows.data_ptr(), count, wanted, out.data_ptr(), threads)
        return out
