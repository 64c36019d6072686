"""Sequences laid end to end with no padding, and attention that stays within each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from lsum_core.devices import bf16_is_fast
from lsum_core.models.plain_attention import PlainAttention

# Up to this many tokens, a CPU attends in fp32. In bf16 each new length compiles its own kernels.
SHORT = 128


@dataclass(frozen=True)
class Packed:
    tokens: Tensor  # [rows]
    positions: Tensor  # [rows], from 0 in each sequence
    bounds: Tensor  # [sequences + 1]
    lengths: list[int]
    conditioning: Tensor | None = None  # [rows, CONDITIONING_WIDTH], for a summary only

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]]) -> Self:
        lengths = list(map(len, sequences))
        tokens = torch.from_numpy(np.concatenate(sequences))
        positions = torch.from_numpy(np.concatenate([np.arange(length) for length in lengths]))
        bounds = torch.tensor([0, *accumulate(lengths)], dtype=torch.int32)
        return cls(tokens, positions, bounds, lengths)

    def to(self, device: torch.device) -> Self:
        tensors = {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}
        moved: dict[str, Any] = {name: tensor.to(device) for name, tensor in tensors.items()}
        return replace(self, **moved)


@dataclass(frozen=True)
class PackedAttention:
    """Sequence n of `readers` attends to sequence n of `read`, and to no other."""

    readers: Packed
    read: Packed
    dropout: float
    causal: bool = False

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Return the attention's output. It and the three inputs are [rows, heads, head width]."""
        bf16 = queries.dtype == torch.bfloat16 and queries.is_cuda and bf16_is_fast(queries.device)
        flash = bf16 and queries.shape[2] % 8 == 0 and not self.dropout
        attend = self.in_one_kernel if flash else self.one_by_one
        return attend(queries, keys, values)

    def in_one_kernel(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        from torch.nn.attention.varlen import varlen_attn  # It imports PyTorch's whole compiler.

        attended = varlen_attn(
            queries,
            keys,
            values,
            self.readers.bounds,
            self.read.bounds,
            max(self.readers.lengths),
            max(self.read.lengths),
            window_size=(-1, 0 if self.causal else -1),
        )
        assert isinstance(attended, Tensor)
        return attended

    def one_by_one(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        def each(rows: Tensor, packed: Packed) -> list[Tensor]:  # [1, heads, length, head width]
            parts = rows.split(packed.lengths) if len(packed.lengths) > 1 else [rows]
            return [part[None].transpose(1, 2) for part in parts]

        triples = each(queries, self.readers), each(keys, self.read), each(values, self.read)
        attended = [self._attend(*triple) for triple in zip(*triples, strict=True)]
        rows = [part.transpose(1, 2).squeeze(0) for part in attended]
        return torch.cat(rows) if len(rows) > 1 else rows[0]

    def _attend(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        if queries.is_cpu and queries.dtype == torch.bfloat16 and not self.dropout:
            if keys.shape[2] > SHORT:
                return PlainAttention.apply(queries, keys, values, self.causal)
            return self._attend(queries.float(), keys.float(), values.float()).bfloat16()
        return scaled_dot_product_attention(
            queries, keys, values, dropout_p=self.dropout, is_causal=self.causal
        )
