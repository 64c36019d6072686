"""A batch for CPUs in int8, whose decoder is one call of lsum's own kernels for all requests."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from lsum_core.decoding.beam_search import BeamSearch, Request
from lsum_core.decoding.network import Network
from lsum_core.decoding.ragged import RaggedBatch, step_inputs
from lsum_core.decoding.slots import SlotMapping, most_slots
from lsum_core.kernels.attention import Cache, Shape, StepAttention
from lsum_core.kernels.decoder import Block, FusedDecoder
from lsum_core.kernels.library import PANEL
from lsum_core.kernels.linear import PackedLinear

COMMON_TOKENS = 4096  # A shortlist has these too. BART numbers its tokens by how common they are.


class KernelBatch:
    tokens_needed = staticmethod(RaggedBatch.tokens_needed)

    def __init__(self, network: Network) -> None:
        assert network.precision.kernels is not None and isinstance(network.logits, PackedLinear)
        assert network.logits.outputs == network.architecture.vocab_size  # A CPU pads nothing.
        self.logits = network.logits
        self.network, self.kernels, self.shape = network, network.precision.kernels, _shape(network)
        self.layers: Callable[..., Tensor] = network.decoder_layers
        if network.architecture.activation_function == "gelu":  # The kernels have no other.
            blocks = [block for layer in network.decoder for block in _blocks(layer)]
            self.layers = FusedDecoder(self.kernels, self.shape, blocks)
        self.caches: dict[BeamSearch, tuple[Cache, SlotMapping, NDArray[np.bool]]] = {}

    @staticmethod
    def suits(network: Network) -> bool:
        return network.precision.kernels is not None and _shape(network).width % PANEL == 0

    def add(self, search: BeamSearch) -> None:
        source, slots = search.request.source, most_slots(search.request)
        layers = self.network.source_entries(source)
        cache = Cache(self.kernels, self.shape, len(source), layers, slots)
        self.caches[search] = cache, SlotMapping(), self._wanted_strips(search.request)

    def remove(self, search: BeamSearch) -> None:
        self.caches.pop(search, None)

    def step(self, searches: Sequence[BeamSearch]) -> Tensor:
        """Return the next token's log-probabilities for each beam of each search, in order."""
        requests, wanted = [], []
        for search in searches:
            cache, slots, strips = self.caches[search]
            slots.branch(search.parents)
            requests.append((cache, slots.visible, slots.newest))
            wanted += [strips] * search.beams
        layers = partial(self.layers, attention=StepAttention(self.kernels, self.shape, requests))
        states = self.network.decoder_states(*step_inputs(searches), layers)
        return self.logits.log_softmax(states, np.stack(wanted))

    def _wanted_strips(self, request: Request) -> NDArray[np.bool]:
        """Return the parts of the output layer that a request needs."""
        if request.shortlist is None:
            return self.logits.strips()
        tokens = np.array([*range(COMMON_TOKENS), *request.source, *request.shortlist])
        return self.logits.strips(tokens[tokens < self.logits.outputs])


def _blocks(layer: Any) -> list[Block]:
    """Return a decoder layer's parts, which in this precision are the kernels'."""
    feed_forward = layer.feed_forward
    return [
        Block(layer.qkv.project, layer.out, layer.add),
        Block(layer.q, layer.source_out, layer.source_add),
        Block(feed_forward.widen, feed_forward.narrow, feed_forward.add),
    ]


def _shape(network: Network) -> Shape:
    heads = network.architecture.decoder_attention_heads
    return Shape(len(network.decoder), heads, network.architecture.d_model // heads)
