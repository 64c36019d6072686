"""An encoder's attention, on the kernel of `encoder_attention.c`."""

from ctypes import CDLL

import numpy as np
import torch
from torch import Tensor

from lsum_core.kernels.library import PANEL
from lsum_core.kernels.memory import empty


def attend_within(kernels: CDLL, qkv: Tensor) -> Tensor:
    """Return plain attention over [tokens, 3, heads, head width]."""
    return _attend(kernels, qkv, len(qkv), 0, empty(0))


class DisentangledAttention:
    """DeBERTa's attention, in which queries and keys also meet the distance between two tokens."""

    def __init__(self, kernels: CDLL, positions: Tensor, buckets: Tensor) -> None:
        """Take [buckets, queries and keys, heads, head width], and each distance's bucket."""
        self._kernels, self._most_tokens = kernels, len(buckets) // 2 + 1
        reach = _padded(self._most_tokens) + PANEL  # The kernel reads whole panels.
        later = torch.arange(-reach, reach).clamp(1 - self._most_tokens, self._most_tokens - 1)
        # A distance is the query's place less the key's, and a key's table is read by a query.
        keys = positions[buckets[len(buckets) // 2 - later], 1]
        queries = positions[buckets[len(buckets) // 2 + later], 0]
        rows = torch.stack([keys.transpose(0, 1), queries.transpose(0, 1)]).float().contiguous()
        _, heads, columns, width = rows.shape
        self._shape = 3, heads, width
        self._entries, self._steps = empty(*rows.shape, dtype=torch.int16), empty(2, heads, columns)
        tables = zip(self._entries, self._steps, strict=True)
        fields = [field for each in tables for field in (*map(Tensor.data_ptr, each), width)]
        self._fields = np.array([*fields, columns])  # These are the kernel's `Positions`.
        kernels.pack_positions(self._fields.ctypes.data, rows.data_ptr(), heads)

    def __call__(self, qkv: Tensor, readers: int) -> Tensor:
        """Return the attention of the first `readers` tokens."""
        assert len(qkv) <= self._most_tokens and qkv.shape[1:] == self._shape
        terms = empty(torch.get_num_threads(), _padded(len(qkv)), _padded(len(qkv)))
        return _attend(self._kernels, qkv, readers, self._fields.ctypes.data, terms)


def _attend(kernels: CDLL, qkv: Tensor, readers: int, positions: int, terms: Tensor) -> Tensor:
    (tokens, parts, heads, width), threads = qkv.shape, torch.get_num_threads()
    assert parts == 3 and width % PANEL == 0 and 0 < readers <= tokens
    assert qkv.is_cpu and qkv.dtype is torch.float32
    qkv, out = qkv.contiguous(), empty(readers, heads, width)
    tables = empty(threads, 2, _padded(tokens), width, dtype=torch.int16)
    buffers = map(Tensor.data_ptr, (out, tables, terms))
    sizes = tokens, readers, heads, width
    kernels.attend_within(qkv.data_ptr(), *sizes, positions, *buffers, threads)
    return out


def _padded(tokens: int) -> int:
    return -(-tokens // PANEL) * PANEL
