"""A batch for GPUs: all requests in tensors of one shape, so that a step is one CUDA graph."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from lsum_core.decoding.beam_search import BeamSearch, Request
from lsum_core.decoding.network import Network
from lsum_core.decoding.slots import SlotMapping, most_slots
from lsum_core.models.controls import CONDITIONING_WIDTH, no_conditioning

BLOCK = 128  # Lengths grow by this much, since each new shape needs a new graph.
MOST_WASTE = 4  # Buffers that are this many times too large are replaced by smaller ones.


class Shape(NamedTuple):
    batch: int
    beams: int
    source: int
    slots: int  # The last slot is scratch, for the rows that hold no beam.

    @classmethod
    def around(cls, requests: Sequence[Request], slots: int) -> Self:
        return cls(
            batch=1 << (len(requests) - 1).bit_length(),
            beams=max(request.settings.beams for request in requests),
            source=BLOCK * math.ceil(max(len(request.source) for request in requests) / BLOCK),
            slots=BLOCK * math.ceil((slots + 1) / BLOCK),
        )

    @property
    def tokens(self) -> int:
        return self.batch * (self.source + self.slots)

    def suits(self, needed: Self) -> bool:
        return (
            all(mine >= theirs for mine, theirs in zip(self, needed, strict=True))
            and self.beams == needed.beams
            and self.tokens < MOST_WASTE * needed.tokens
        )


class PaddedBatch:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.buffers: _Buffers | None = None
        self.indices: dict[BeamSearch, int] = {}
        self.slots: dict[BeamSearch, SlotMapping] = {}
        self.pending: dict[BeamSearch, Tensor] = {}  # encoded sources not yet in the buffers

    @staticmethod
    def tokens_needed(requests: Sequence[Request]) -> int:
        """Return twice the largest buffers' tokens, as old buffers live until they are copied."""
        return 2 * Shape.around(requests, max(map(most_slots, requests))).tokens

    def add(self, search: BeamSearch) -> None:
        self.pending[search] = self.network.encode(search.request.source)
        self.slots[search] = SlotMapping()

    def remove(self, search: BeamSearch) -> None:
        for by_search in (self.indices, self.slots, self.pending):
            by_search.pop(search, None)
        if not self.slots:
            self.buffers = None

    def step(self, searches: Sequence[BeamSearch]) -> Tensor:
        """Return the next token's log-probabilities for each beam of each search, in order."""
        for search in searches:
            self.slots[search].branch(search.parents)
        buffers = self._admit(searches)
        batch, beams, _, slots = buffers.shape
        inputs = np.zeros((3, batch, beams), np.int64)  # tokens, positions and newest slots
        inputs[2] = slots - 1
        visible = np.zeros((batch, beams, slots), bool)
        visible[..., -1] = True
        rows: list[int] = []
        for search in searches:
            index, own = self.indices[search], self.slots[search]
            inputs[0, index, : search.beams] = search.tokens[:, -1]
            inputs[1, index, : search.beams] = search.position
            inputs[2, index, : search.beams] = own.newest
            visible[index, : search.beams, -1] = False
            visible[index, : search.beams, : len(own)] = own.visible
            rows += range(index * beams, index * beams + search.beams)
        conditioning = no_conditioning(batch * beams)
        conditioning[rows] = np.concatenate([search.conditioning() for search in searches])
        buffers.conditioning.copy_(torch.from_numpy(conditioning))
        buffers.inputs.copy_(torch.from_numpy(inputs))
        buffers.visible.copy_(torch.from_numpy(visible))
        return buffers.run()[rows]

    def _admit(self, searches: Sequence[BeamSearch]) -> "_Buffers":
        """Give every search a batch index, in new buffers if the old ones no longer suit."""
        requests = [search.request for search in searches]
        shape, old = Shape.around(requests, max(map(len, self.slots.values()))), self.buffers
        if old and old.shape.suits(shape):
            buffers = old
        else:
            buffers = self.buffers = _Buffers(self.network, shape)
            for index, (search, before) in enumerate(self.indices.items()):
                assert old is not None
                source = old.source[before, ..., : len(search.request.source), :]
                summary = old.summary[before, ..., : len(self.slots[search]), :]
                buffers.insert(index, source, summary)
                self.indices[search] = index
        free = sorted(set(range(buffers.shape.batch)) - set(self.indices.values()))
        for index, search in zip(free, list(self.pending), strict=False):
            buffers.insert(index, self.pending.pop(search), self.network.empty_cache(0))
            self.indices[search] = index
        return buffers


class _Buffers:
    """The tensors of fixed shape that a CUDA graph reads and writes."""

    def __init__(self, network: Network, shape: Shape) -> None:
        self.network, self.shape, device = network, shape, network.precision.device
        batch, beams, source, slots = shape
        # [batch, layers, 2, heads, tokens, head width]. Masked keys must still be finite.
        self.source = network.empty_cache(source, batch).zero_()
        self.summary = network.empty_cache(slots, batch).zero_()
        self.source_mask = self.source.new_zeros(batch, 1, 1, source)
        self.summary_mask = self.source.new_zeros(batch, 1, beams, slots)
        self.inputs = torch.zeros(3, batch, beams, dtype=torch.long, device=device)
        self.conditioning = torch.zeros(batch * beams, CONDITIONING_WIDTH, device=device)
        self.visible = torch.zeros(batch, beams, slots, dtype=torch.bool, device=device)
        self.batch_indices = torch.arange(batch, device=device)[:, None]
        self.graph: tuple[torch.cuda.CUDAGraph, Tensor] | None = None

    def insert(self, index: int, source: Tensor, summary: Tensor) -> None:
        for mine, theirs in ((self.source, source), (self.summary, summary)):
            mine[index].zero_()[..., : theirs.shape[-2], :] = theirs
        self.source_mask[index].zero_()[..., source.shape[-2] :] = -torch.inf

    def run(self) -> Tensor:
        if not self.inputs.is_cuda:
            return self._decode()
        graph, output = self.graph = self.graph or _capture(self._decode)
        graph.replay()
        return output

    def _decode(self) -> Tensor:
        self.summary_mask.fill_(-torch.inf).masked_fill_(self.visible[:, None], 0.0)
        tokens, positions, _ = self.inputs.flatten(1)
        return self.network.decode(tokens, positions, self.conditioning, self)

    def to_summary(self, layer: int, qkv: Tensor) -> Tensor:
        queries, keys_values = qkv[:, 0], qkv[:, 1:]
        entries = self.summary[:, layer]
        newest = keys_values.to(entries.dtype).unflatten(0, self.shape[:2])
        entries[self.batch_indices, :, :, self.inputs[2]] = newest
        return self._attend(queries, entries, self.summary_mask)

    def to_source(self, layer: int, queries: Tensor) -> Tensor:
        return self._attend(queries, self.source[:, layer], self.source_mask)

    def _attend(self, queries: Tensor, entries: Tensor, mask: Tensor) -> Tensor:
        groups = queries.to(entries.dtype).unflatten(0, self.shape[:2]).transpose(1, 2)
        attended = scaled_dot_product_attention(groups, entries[:, 0], entries[:, 1], mask)
        return attended.transpose(1, 2).flatten(0, 1).to(queries.dtype)


@cache
def _side_stream() -> torch.cuda.Stream:
    """Return the one stream for all captures, since cuBLAS keeps a workspace for each stream."""
    return torch.cuda.Stream()


def _capture(step: Callable[[], Tensor]) -> tuple[torch.cuda.CUDAGraph, Tensor]:
    """Capture a step, after the warm-up that this needs. A repeated step writes the same slots."""
    side = _side_stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
        output = step()
    return graph, output
