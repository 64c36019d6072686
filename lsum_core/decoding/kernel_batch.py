"""A batch for CPUs in int8, whose attention is one call of lsum's own kernel for all requests."""

from collections.abc import Sequence

from torch import Tensor

from lsum_core.decoding.beam_search import BeamSearch
from lsum_core.decoding.network import Network
from lsum_core.decoding.ragged import RaggedBatch, step_inputs
from lsum_core.decoding.slots import SlotMapping, most_slots
from lsum_core.kernels.attention import TILE, Cache, Shape, StepAttention


class KernelBatch:
    tokens_needed = staticmethod(RaggedBatch.tokens_needed)

    def __init__(self, network: Network) -> None:
        assert network.precision.kernels is not None
        self.network, self.kernels, self.shape = network, network.precision.kernels, _shape(network)
        self.caches: dict[BeamSearch, tuple[Cache, SlotMapping]] = {}

    @staticmethod
    def suits(network: Network) -> bool:
        return network.precision.kernels is not None and _shape(network).width % TILE == 0

    def add(self, search: BeamSearch) -> None:
        source, slots = search.request.source, most_slots(search.request)
        layers = self.network.source_entries(source)
        cache = Cache(self.kernels, self.shape, len(source), layers, slots)
        self.caches[search] = cache, SlotMapping()

    def remove(self, search: BeamSearch) -> None:
        self.caches.pop(search, None)

    def step(self, searches: Sequence[BeamSearch]) -> Tensor:
        """Return the next token's log-probabilities for each beam of each search, in order."""
        requests = []
        for search in searches:
            cache, slots = self.caches[search]
            slots.branch(search.parents)
            requests.append((cache, slots.visible, slots.newest))
        attention = StepAttention(self.kernels, self.shape, requests)
        return self.network.decode(*step_inputs(searches), attention)


def _shape(network: Network) -> Shape:
    heads = network.architecture.decoder_attention_heads
    return Shape(len(network.decoder), heads, network.architecture.d_model // heads)
