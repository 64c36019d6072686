"""lsum's own engine for BART, which is the fast path."""

from typing import Self

import torch

from lsum_core.decoding.kernel_batch import KernelBatch
from lsum_core.decoding.network import Network
from lsum_core.decoding.padded import PaddedBatch
from lsum_core.decoding.precision import Precision
from lsum_core.decoding.ragged import RaggedBatch
from lsum_core.decoding.scheduler import Batch, Scheduler
from lsum_core.models.bart.checkpoint import Checkpoint
from lsum_core.models.settings import EngineSettings


class Engine(Scheduler):
    def __init__(self, network: Network, settings: EngineSettings) -> None:
        self.network, self.precision = network, network.precision.name
        device, token_bytes = network.precision.device, network.empty_cache(1).nbytes
        super().__init__(_batch_for(network), network.architecture, device, token_bytes, settings)

    @classmethod
    def load(cls, checkpoint: Checkpoint, settings: EngineSettings, device: torch.device) -> Self:
        precision = Precision.choose(settings.precision, device, checkpoint.architecture.d_model)
        return cls(Network(checkpoint, precision), settings)

    def plan(self, tokens: list[int]) -> list[float]:
        return [] if self.network.head is None else self.network.plan(tokens)


def _batch_for(network: Network) -> Batch:
    if network.precision.device.type == "cuda":
        return PaddedBatch(network)
    return KernelBatch(network) if KernelBatch.suits(network) else RaggedBatch(network)
