"""A residual connection with its layer norm, on the kernel of `norm.c`."""

from ctypes import CDLL

import numpy as np
import torch
from torch import Tensor


class AddAndNorm:
    def __init__(self, kernels: CDLL, gain: Tensor, bias: Tensor, epsilon: float) -> None:
        assert gain.shape == bias.shape
        given = gain, bias, torch.tensor(epsilon, dtype=torch.float32)
        self._held = [each.to("cpu", torch.float32).contiguous() for each in given]
        self._kernels, self.width = kernels, len(gain)
        # These are the fields of the kernel's `Norm`.
        self._norm = np.array([*map(Tensor.data_ptr, self._held), self.width])
        self.address = self._norm.ctypes.data

    def __call__(self, output: Tensor, rows: Tensor) -> Tensor:
        """Return the normalised sum of a block's output, which it may overwrite, and its input."""
        output, rows, (count, width) = output.contiguous(), rows.contiguous(), output.shape
        assert rows.shape == (count, width) and width == self.width
        assert output.dtype is rows.dtype is torch.float32 and output.is_cpu and rows.is_cpu
        buffers = output.data_ptr(), rows.data_ptr()
        self._kernels.add_and_normalize(self.address, *buffers, count, torch.get_num_threads())
        return output
