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

BLOCK = 128  # lengths grow by this much, since each new shape needs a new graph
MOST_WASTE = 4  # a frame that is this many times too large is traded for a smaller one


class Shape(NamedTuple):
    places: int
    beams: int
    source: int
    slots: int  # the last is scratch, for the rows that hold no beam

    @classmethod
    def around(cls, requests: Sequence[Request], slots: int) -> Self:
        return cls(
            places=1 << (len(requests) - 1).bit_length(),
            beams=max(request.settings.beams for request in requests),
            source=BLOCK * math.ceil(max(len(request.source) for request in requests) / BLOCK),
            slots=BLOCK * math.ceil((slots + 1) / BLOCK),
        )

    @property
    def tokens(self) -> int:
        return self.places * (self.source + self.slots)

    def suits(self, needed: Self) -> bool:
        return (
            all(mine >= theirs for mine, theirs in zip(self, needed, strict=True))
            and self.beams == needed.beams
            and self.tokens < MOST_WASTE * needed.tokens
        )


class PaddedBatch:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.frame: _Frame | None = None
        self.places: dict[BeamSearch, int] = {}
        self.slots: dict[BeamSearch, SlotMapping] = {}
        self.arrivals: dict[BeamSearch, Tensor] = {}  # their sources, until they have a place

    @staticmethod
    def tokens_needed(requests: Sequence[Request]) -> int:
        """Twice the largest frame: the old one lives until it has been copied to the new."""
        return 2 * Shape.around(requests, max(map(most_slots, requests))).tokens

    def add(self, search: BeamSearch) -> None:
        self.arrivals[search] = self.network.encode(search.request.source)
        self.slots[search] = SlotMapping()

    def remove(self, search: BeamSearch) -> None:
        for holdings in (self.places, self.slots, self.arrivals):
            holdings.pop(search, None)
        if not self.slots:
            self.frame = None

    def step(self, searches: Sequence[BeamSearch]) -> Tensor:
        """Log-probabilities for each beam of each search, in order."""
        for search in searches:
            self.slots[search].branch(search.parents)
        frame = self._seat(searches)
        places, beams, _, slots = frame.shape
        inputs = np.zeros((3, places, beams), np.int64)  # tokens, positions and newest slots
        inputs[2] = slots - 1
        visible = np.zeros((places, beams, slots), bool)
        visible[..., -1] = True
        rows: list[int] = []
        for search in searches:
            place, own = self.places[search], self.slots[search]
            inputs[0, place, : search.beams] = search.tokens[:, -1]
            inputs[1, place, : search.beams] = search.position
            inputs[2, place, : search.beams] = own.newest
            visible[place, : search.beams, -1] = False
            visible[place, : search.beams, : len(own)] = own.visible
            rows += range(place * beams, place * beams + search.beams)
        conditioning = no_conditioning(places * beams)
        conditioning[rows] = np.concatenate([search.conditioning() for search in searches])
        frame.conditioning.copy_(torch.from_numpy(conditioning))
        frame.inputs.copy_(torch.from_numpy(inputs))
        frame.visible.copy_(torch.from_numpy(visible))
        return frame.run()[rows]

    def _seat(self, searches: Sequence[BeamSearch]) -> "_Frame":
        """Give every search a place, in a new frame if the old one no longer suits."""
        requests = [search.request for search in searches]
        shape, old = Shape.around(requests, max(map(len, self.slots.values()))), self.frame
        if old and old.shape.suits(shape):
            frame = old
        else:
            frame = self.frame = _Frame(self.network, shape)
            for place, (search, before) in enumerate(self.places.items()):
                assert old is not None
                source = old.source[before, ..., : len(search.request.source), :]
                frame.seat(place, source, old.summary[before, ..., : len(self.slots[search]), :])
                self.places[search] = place
        free = sorted(set(range(frame.shape.places)) - set(self.places.values()))
        for place, search in zip(free, list(self.arrivals), strict=False):
            frame.seat(place, self.arrivals.pop(search), self.network.empty_cache(0))
            self.places[search] = place
        return frame


class _Frame:
    """The tensors that a graph reads and writes."""

    def __init__(self, network: Network, shape: Shape) -> None:
        self.network, self.shape, device = network, shape, network.precision.device
        places, beams, source, slots = shape
        # [places, layers, 2, heads, tokens, head width]. Masked keys must still be finite.
        self.source = network.empty_cache(source, places).zero_()
        self.summary = network.empty_cache(slots, places).zero_()
        self.source_mask = self.source.new_zeros(places, 1, 1, source)
        self.summary_mask = self.source.new_zeros(places, 1, beams, slots)
        self.inputs = torch.zeros(3, places, beams, dtype=torch.long, device=device)
        self.conditioning = torch.zeros(places * beams, CONDITIONING_WIDTH, device=device)
        self.visible = torch.zeros(places, beams, slots, dtype=torch.bool, device=device)
        self.place_numbers = torch.arange(places, device=device)[:, None]
        self.graph: tuple[torch.cuda.CUDAGraph, Tensor] | None = None

    def seat(self, place: int, source: Tensor, summary: Tensor) -> None:
        for mine, theirs in ((self.source, source), (self.summary, summary)):
            mine[place].zero_()[..., : theirs.shape[-2], :] = theirs
        self.source_mask[place].zero_()[..., source.shape[-2] :] = -torch.inf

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
        arrivals = keys_values.to(entries.dtype).unflatten(0, self.shape[:2])
        entries[self.place_numbers, :, :, self.inputs[2]] = arrivals
        return self._attend(queries, entries, self.summary_mask)

    def to_source(self, layer: int, queries: Tensor) -> Tensor:
        return self._attend(queries, self.source[:, layer], self.source_mask)

    def _attend(self, queries: Tensor, entries: Tensor, mask: Tensor) -> Tensor:
        groups = queries.to(entries.dtype).unflatten(0, self.shape[:2]).transpose(1, 2)
        attended = scaled_dot_product_attention(groups, entries[:, 0], entries[:, 1], mask)
        return attended.transpose(1, 2).flatten(0, 1).to(queries.dtype)


@cache
def _side_stream() -> torch.cuda.Stream:
    """One for all captures, since cuBLAS keeps a workspace for each stream."""
    return torch.cuda.Stream()


def _capture(step: Callable[[], Tensor]) -> tuple[torch.cuda.CUDAGraph, Tensor]:
    """The step runs once beforehand, as capturing requires. Twice, it writes the same slots."""
    side = _side_stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
        output = step()
    return graph, output
