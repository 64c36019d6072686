"""Sequences laid end to end with no padding, and attention that stays within each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from lsum_core.devices import bf16_is_fast
from lsum_core.kernels.library import PANEL, library
from lsum_core.kernels.short_attention import LONGEST, ShortAttention
from lsum_core.models.plain_attention import PlainAttention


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
        """Attend in each sequence, or on a CPU in each run of short ones, by a call of its own."""
        suits = queries.is_cpu and not self.dropout and queries.shape[2] % PANEL == 0
        lengths = list(zip(self.readers.lengths, self.read.lengths, strict=True))
        kernels = library() if suits and min(map(max, lengths)) <= LONGEST else None
        calls: list[tuple[int, int, Callable[..., Tensor]]] = []  # each with its rows of both kinds
        for is_short, run in groupby(lengths, lambda pair: max(pair) <= LONGEST):
            if is_short and kernels:
                readers, read = zip(*run, strict=True)
                attend = ShortAttention(kernels, readers, read, self.causal)
                calls.append((sum(readers), sum(read), attend))
            else:
                calls += [(*pair, self._in_one_sequence) for pair in run]
        readers, read, attends = zip(*calls, strict=True)
        if len(calls) == 1:  # Splitting would copy the gradients, and joining the result.
            return attends[0](queries, keys, values)
        parts = queries.split(readers), keys.split(read), values.split(read)
        return torch.cat([attend(*own) for attend, *own in zip(attends, *parts, strict=True)])

    def _in_one_sequence(self, *inputs: Tensor) -> Tensor:
        by_head = (each[None].transpose(1, 2) for each in inputs)  # [1, heads, length, head width]
        return self._attend(*by_head).transpose(1, 2).squeeze(0)

    def _attend(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        if queries.is_cpu and queries.dtype == torch.bfloat16 and not self.dropout:
            if keys.shape[2] > LONGEST:
                return PlainAttention.apply(queries, keys, values, self.causal)
            # In bf16, each of the many short lengths would compile its own kernels.
            return self._attend(queries.float(), keys.float(), values.float()).bfloat16()
        return scaled_dot_product_attention(
            queries, keys, values, dropout_p=self.dropout, is_causal=self.causal
        )
