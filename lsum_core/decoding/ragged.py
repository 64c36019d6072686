"""A batch for CPUs: each request attends to its own tensors, so nothing is spent on padding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from lsum_core.decoding.beam_search import BeamSearch, Request
from lsum_core.decoding.byte_attention import ByteAttention
from lsum_core.decoding.network import Network
from lsum_core.decoding.precision import Precision
from lsum_core.decoding.slots import SlotMapping, most_slots

# A request's beams are the queries of one call, which reads its keys and values once.
Attend = Callable[[Tensor], Tensor]  # takes and gives [1, heads, beams, head width]


@dataclass(frozen=True)
class Cache:
    source: Sequence[Attend]  # for each layer
    summary: Tensor  # [layers, 2, heads, slots, head width]; unused pages cost no memory
    slots: SlotMapping


class RaggedBatch:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.caches: dict[BeamSearch, Cache] = {}

    @staticmethod
    def tokens_needed(requests: Sequence[Request]) -> int:
        """Return the most keys that these requests could hold at once, in each layer."""
        return sum(len(request.source) + most_slots(request) for request in requests)

    def add(self, search: BeamSearch) -> None:
        encoded = self.network.encode(search.request.source)
        in_bytes = self.network.precision.sources_in_bytes
        source = list(map(ByteAttention, encoded)) if in_bytes else _layers(encoded)
        summary = self.network.empty_cache(most_slots(search.request))
        self.caches[search] = Cache(source, summary, SlotMapping())

    def remove(self, search: BeamSearch) -> None:
        self.caches.pop(search, None)

    def step(self, searches: Sequence[BeamSearch]) -> Tensor:
        """Return the next token's log-probabilities for each beam of each search, in order."""
        caches = [self.caches[search] for search in searches]
        for search, cache in zip(searches, caches, strict=True):
            cache.slots.branch(search.parents)
        attention = _StepAttention(caches, self.network.precision)
        return self.network.decode(*step_inputs(searches), attention)


def step_inputs(searches: Sequence[BeamSearch]) -> tuple[Tensor, Tensor, Tensor]:
    """Return each beam's last token, its position and its conditioning."""
    tokens = np.concatenate([search.tokens[:, -1] for search in searches])
    positions = [search.position for search in searches for _ in range(search.beams)]
    conditioning = np.concatenate([search.conditioning() for search in searches])
    return torch.tensor(tokens), torch.tensor(positions), torch.from_numpy(conditioning)


@dataclass(slots=True)
class _Layer:
    """Views of one layer's part of a cache."""

    both: Tensor  # [2, heads, tokens, head width]
    keys: Tensor  # [1, heads, tokens, head width]
    values: Tensor
    mask: Tensor | None

    def __call__(self, queries: Tensor) -> Tensor:
        return scaled_dot_product_attention(queries, self.keys, self.values, self.mask)


def _layers(cache: Tensor, mask: Tensor | None = None) -> list[_Layer]:
    """Make all layers' views now: between two products, cold CPU caches make any call slow."""
    views = cache.unbind(), cache[:, :1].unbind(), cache[:, 1:].unbind()
    return list(map(_Layer, *views, repeat(mask)))


class _StepAttention:
    def __init__(self, caches: list[Cache], precision: Precision) -> None:
        self.dtype = precision.cache
        self.source_dtype = torch.float32 if precision.sources_in_bytes else self.dtype
        self.beams = [len(cache.slots.newest) for cache in caches]
        self.newest = [torch.from_numpy(cache.slots.newest) for cache in caches]
        self.sources = [cache.source for cache in caches]
        self.summaries = [
            _layers(
                cache.summary[..., : len(cache.slots), :],
                torch.where(torch.from_numpy(cache.slots.visible), 0.0, -torch.inf).to(self.dtype),
            )
            for cache in caches
        ]

    def to_summary(self, layer: int, qkv: Tensor) -> Tensor:
        queries, keys_values = qkv[:, 0], qkv[:, 1:]
        entries = [summary[layer] for summary in self.summaries]
        new_entries = keys_values.to(self.dtype).movedim(0, 2).split_with_sizes(self.beams, 2)
        for entry, slots, new in zip(entries, self.newest, new_entries, strict=True):
            entry.both[:, :, slots] = new
        return self._attend(queries, self.dtype, entries)

    def to_source(self, layer: int, queries: Tensor) -> Tensor:
        return self._attend(queries, self.source_dtype, [source[layer] for source in self.sources])

    def _attend(self, queries: Tensor, dtype: torch.dtype, requests: Sequence[Attend]) -> Tensor:
        groups = queries.to(dtype).transpose(0, 1)[None].split_with_sizes(self.beams, 2)
        attended = [attend(group) for attend, group in zip(requests, groups, strict=True)]
        return torch.cat(attended, 2)[0].transpose(0, 1).to(queries.dtype)
