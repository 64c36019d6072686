"""The number formats of decoding, and a linear layer in each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from lsum_core.decoding.settings import PrecisionName
from lsum_core.devices import bf16_is_fast, has_int8_kernels
from lsum_core.errors import UserError

Linear = Callable[[Tensor], Tensor]  # [rows, in] -> [rows, out]

NARROWEST_FOR_INT8 = 512  # in a narrower model, rounding the inputs costs more than int8 saves


@dataclass(frozen=True)
class Precision:
    name: PrecisionName
    device: torch.device

    @classmethod
    def choose(cls, name: PrecisionName, device: torch.device, width: int) -> Self:
        if name == "int8" and not has_int8_kernels(device):
            raise UserError("int8 needs an x86 CPU with AVX2. Choose another precision, or auto.")
        if name != "auto":
            return cls(name, device)
        if device.type == "cuda":
            return cls("bf16" if bf16_is_fast(device) else "fp32", device)
        int8 = has_int8_kernels(device) and width >= NARROWEST_FOR_INT8
        return cls("int8" if int8 else "fp32", device)

    @property
    def activations(self) -> torch.dtype:
        return torch.bfloat16 if self.name == "bf16" else torch.float32

    @property
    def cache(self) -> torch.dtype:
        """Of keys and values. Attention reads them all at every step, so their size is its cost."""
        if self.name == "int8" and torch.cpu._is_avx512_supported():
            return torch.bfloat16
        return self.activations

    def place(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.device, self.activations)

    def linear(self, weight: Tensor, bias: Tensor) -> Linear:
        if self.name == "int8":
            return Int8Linear(self.place(weight), self.place(bias))
        return partial(functional.linear, weight=self.place(weight), bias=self.place(bias))


class Int8Linear:
    """oneDNN's integer product, with a scale for each output and for each row of the input.

    PyTorch's dynamic quantisation has one scale for a whole batch, under which a summary would
    depend on its neighbours.
    """

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        # Without VNNI the kernel adds pairs of products in 16 bits, which full bytes overflow.
        levels = 127 if torch.cpu._is_vnni_supported() else 63
        self.scales = _largest(weight).squeeze(1) / levels
        rounded = (weight / self.scales[:, None]).round_().to(torch.int8)
        self.weight = torch.ops.onednn.qlinear_prepack(rounded, None)
        self.zero_points = torch.zeros(len(weight), dtype=torch.long)
        self.bias = bias

    def __call__(self, rows: Tensor) -> Tensor:
        steps = _largest(rows).div_(127)
        # Unsigned bytes around 128. The conversion truncates, and the extra half makes it round.
        rounded = (rows / steps).add_(128.5).to(torch.uint8)
        product = torch.ops.onednn.qlinear_pointwise(
            *(rounded, 1.0, 128),
            *(self.weight, self.scales, self.zero_points, None),
            *(1.0, 0, torch.float32, "none", [], ""),  # an fp32 result, with nothing fused
        )
        return torch.addcmul(self.bias, product, steps, out=product)


def _largest(rows: Tensor) -> Tensor:
    return rows.abs().amax(1, keepdim=True).clamp_(min=1e-12)
