"""The number formats of decoding, and a linear layer in each."""

import warnings
from ctypes import CDLL
from dataclasses import dataclass
from functools import partial
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from lsum_core.devices import bf16_is_fast, has_onednn
from lsum_core.errors import UserError
from lsum_core.kernels.library import library
from lsum_core.kernels.linear import DAMAGED, PackedLinear
from lsum_core.models.bart.layers import Rowwise
from lsum_core.models.settings import PrecisionName

NARROWEST_FOR_INT8 = 512  # In a narrower model, rounding the inputs costs more than int8 saves.
USUAL_ROWS = 32  # oneDNN lays a weight out for products with about this many rows.


@dataclass(frozen=True)
class Precision:
    name: PrecisionName
    device: torch.device

    @classmethod
    def choose(cls, name: PrecisionName, device: torch.device, width: int) -> Self:
        if name == "int8" and not has_onednn(device):
            raise UserError("int8 needs an x86 CPU with AVX2. Choose another precision, or auto.")
        if name != "auto":
            return cls(name, device)
        if device.type == "cuda":
            return cls("bf16" if bf16_is_fast(device) else "fp32", device)
        int8 = has_onednn(device) and width >= NARROWEST_FOR_INT8
        return cls("int8" if int8 else "fp32", device)

    @property
    def kernels(self) -> CDLL | None:
        """lsum's own kernels, if they serve this precision and could be built."""
        return library() if self.name == "int8" else None

    @property
    def activations(self) -> torch.dtype:
        return torch.bfloat16 if self.name == "bf16" else torch.float32

    @property
    def cache(self) -> torch.dtype:
        """The KV cache's type. Attention reads all of it at every step, so its size is its cost."""
        return torch.bfloat16 if self.name == "int8" else self.activations

    @property
    def sources_in_bytes(self) -> bool:
        return self.name == "int8"

    @property
    def plain_attention(self) -> bool:
        """Whether the encoder attends by plain products in bf16."""
        return self.name != "fp32" and self.device.type == "cpu" and bf16_is_fast(self.device)

    def place(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.device, self.activations)

    def linear(
        self, weight: Tensor, bias: Tensor, *, bulk: bool = False, gelu: bool = False
    ) -> Rowwise:
        """Return a linear layer. A `bulk` one takes a whole source, and any other a step's rows."""
        weight, bias = self.place(weight), self.place(bias)
        # Only PyTorch's kernels use Intel's matrix unit, which pays with many rows.
        if self.kernels and not (bulk and torch.cpu._is_amx_tile_supported()):
            return PackedLinear(self.kernels, weight, bias, gelu=gelu)
        linear = self._in_pytorch(weight, bias, bulk=bulk)
        return (lambda rows: functional.gelu(linear(rows))) if gelu else linear

    def _in_pytorch(self, weight: Tensor, bias: Tensor, *, bulk: bool) -> Rowwise:
        if self.name == "int8":
            return Int8Linear(weight, bias, bulk=bulk)
        if has_onednn(self.device) and (self.name == "fp32" or bf16_is_fast(self.device)):
            # With a step's few rows, laying the weight out takes nearly as long as the product.
            packed = torch.ops.mkldnn._reorder_linear_weight(weight, USUAL_ROWS)
            return lambda rows: torch.ops.mkldnn._linear_pointwise(
                rows, packed, bias, "none", [], ""
            )
        return partial(functional.linear, weight=weight, bias=bias)


class Int8Linear:
    """A linear layer on PyTorch's int8 kernels, with a scale for each output and each input row.

    PyTorch's dynamic quantisation has one scale for a whole batch, under which a summary would
    depend on its neighbours.
    """

    def __init__(self, weight: Tensor, bias: Tensor, *, bulk: bool = False) -> None:
        # Without VNNI the kernels add pairs of products in 16 bits, which full bytes overflow,
        # and FBGEMM's are several times as fast as oneDNN's on a step's few rows.
        vnni = torch.cpu._is_vnni_supported()
        levels, kernel = 127 if vnni else 63, _onednn if vnni or bulk else _fbgemm
        scales = torch.maximum(weight.amax(1), -weight.amin(1)).clamp(min=1e-12) / levels
        if not (scales + bias).isfinite().all():  # Rounding to bytes would hide the damage.
            raise UserError(DAMAGED)
        rounded = (weight / scales[:, None]).round_()
        self.product = kernel(rounded.to(torch.int8), scales)
        self.sums, self.bias = rounded.sum(1) * scales, bias

    def __call__(self, rows: Tensor) -> Tensor:
        # One pass makes each row `lowest + step * bytes`, and appends those two numbers to it.
        packed = torch.ops.quantized.embedding_bag_byte_prepack.default(rows)
        rounded, step, lowest = packed.split_with_sizes([rows.shape[1], 4, 4], 1)
        product = self.product(rounded)
        torch.addcmul(self.bias, product, step.view(torch.float32), out=product)
        return product.addcmul_(lowest.view(torch.float32), self.sums)


def _onednn(weight: Tensor, scales: Tensor) -> Rowwise:
    """Return oneDNN's product of unsigned bytes and the scaled weight, in fp32."""
    packed = torch.ops.onednn.qlinear_prepack(weight, None)
    zero_points = torch.zeros(len(weight), dtype=torch.long)
    return lambda rows: torch.ops.onednn.qlinear_pointwise.default(
        *(rows, 1.0, 0),
        *(packed, scales, zero_points, None),
        *(1.0, 0, torch.float32, "none", [], ""),  # an fp32 result, with nothing fused
    )


def _fbgemm(weight: Tensor, scales: Tensor) -> Rowwise:
    """Return FBGEMM's product of unsigned bytes and the scaled weight, in fp32."""
    zero_points = torch.zeros(len(weight), dtype=torch.long)
    with warnings.catch_warnings(action="ignore"):  # FBGEMM takes only this deprecated type.
        quantized = torch._make_per_channel_quantized_tensor(weight, scales, zero_points, 0)
    packed = torch.ops.quantized.linear_prepack(quantized, None)
    product = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default
    return lambda rows: product(rows.float(), 1.0, 0, packed)
