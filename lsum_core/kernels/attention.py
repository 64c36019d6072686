"""KV caches for the kernels of `attention.c`, and a decoding step's attention to them."""

from collections.abc import Iterable, Sequence
from ctypes import CDLL
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lsum_core.kernels.library import PANEL
from lsum_core.kernels.memory import empty, in_huge_pages


@dataclass(frozen=True)
class Shape:
    layers: int
    heads: int
    width: int  # of a head

    def for_tokens(self, tokens: int) -> tuple[int, ...]:
        """Return the shape of so many tokens' keys and values."""
        assert self.width % PANEL == 0
        return self.layers, self.heads, 2, -(-tokens // PANEL) * PANEL, self.width


class Cache:
    """One request's keys and values: its source's in bytes, and its summary's in bf16."""

    def __init__(
        self, kernels: CDLL, shape: Shape, tokens: int, layers: Iterable[Tensor], slots: int
    ) -> None:
        """Round a source, given for each layer as [tokens, keys and values, heads, head width]."""
        self.source = in_huge_pages(*shape.for_tokens(tokens))
        # Few of a summary's slots are ever written, and small pages cost no memory until they are.
        self.summary = empty(*shape.for_tokens(slots), dtype=torch.bfloat16)
        self.scales = empty(shape.layers, shape.heads, 4, shape.width)
        self.tokens, self.slots = tokens, slots
        fields = np.array(self.source_fields(0, 0))
        for layer, entries in zip(range(shape.layers), layers, strict=True):
            assert entries.shape == (tokens, 2, shape.heads, shape.width) and entries.is_cpu
            entries, threads = entries.float().contiguous(), torch.get_num_threads()
            sizes = layer, shape.heads, shape.width
            kernels.store_source(fields.ctypes.data, *sizes, entries.data_ptr(), threads)

    def source_fields(self, first_row: int, beams: int) -> list[int]:
        """Return the fields of the kernel's `Cache` for the source."""
        addresses = self.source.data_ptr(), self.scales.data_ptr(), 0, 0
        return [*addresses, self.source.shape[3], self.tokens, first_row, beams]

    def summary_fields(
        self, first_row: int, visible: NDArray[np.bool], newest: NDArray[np.int64]
    ) -> list[int]:
        """Return the same for the summary. The two arrays must outlive what is returned."""
        beams, slots = visible.shape
        assert slots <= self.slots and len(newest) == beams and newest.max() < slots
        addresses = self.summary.data_ptr(), 0, visible.ctypes.data, newest.ctypes.data
        return [*addresses, self.summary.shape[3], slots, first_row, beams]


class StepAttention:
    """Attention for one step, whose rows are the beams of each request in turn."""

    def __init__(
        self,
        kernels: CDLL,
        shape: Shape,
        requests: Sequence[tuple[Cache, NDArray[np.bool], NDArray[np.int64]]],
    ) -> None:
        """Take for each request its cache, the slots that each beam sees, and those it writes."""
        self._kernels, self.shape, self.rows = kernels, shape, 0
        self._held = [
            (cache, np.ascontiguousarray(visible, bool), np.ascontiguousarray(newest, np.int64))
            for cache, visible, newest in requests
        ]
        sources, summaries = [], []
        for cache, visible, newest in self._held:
            sources.append(cache.source_fields(self.rows, len(newest)))
            summaries.append(cache.summary_fields(self.rows, visible, newest))
            self.rows += len(newest)
        self._fields = np.array([sources, summaries])
        self._sources, self._summaries = (each.ctypes.data for each in self._fields)

    def step_fields(self) -> NDArray[np.int64]:
        """Return the fields of the `Step` in `decoder.c`."""
        sizes = len(self._held), self.rows, self.shape.layers, self.shape.heads, self.shape.width
        return np.array([self._sources, self._summaries, *sizes])

    def to_summary(self, layer: int, qkv: Tensor) -> Tensor:
        return self._attend(self._kernels.attend_to_summaries, self._summaries, layer, qkv, 3)

    def to_source(self, layer: int, queries: Tensor) -> Tensor:
        return self._attend(self._kernels.attend_to_sources, self._sources, layer, queries, 1)

    def _attend(self, kernel: Any, caches: int, layer: int, given: Tensor, parts: int) -> Tensor:
        shape, given = self.shape, given.contiguous()
        out = empty(self.rows, shape.heads, shape.width)
        assert given.numel() == parts * out.numel() and given.dtype is out.dtype
        assert layer < shape.layers and given.is_cpu
        sizes = len(self._held), layer, shape.heads, shape.width
        kernel(caches, *sizes, given.data_ptr(), out.data_ptr(), torch.get_num_threads())
        return out
