"""What a training stage asks of a model, be it BART or a baseline."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from lsum_core.models.example import Example
from lsum_core.models.packed import Packed
from lsum_core.models.settings import TokenSpace

Weights = dict[str, Tensor]  # full fp32 tensors on the CPU, by the names of a model's parameters

HEAD_FILE = "extractive_head.safetensors"


class TrainableModel(nn.Module, ABC):
    architecture: TokenSpace
    optional: tuple[str, ...] = ()  # The prefixes of the weights that an earlier stage may lack.
    pads = False  # Whether it pads a micro-batch's examples to the longest.

    @abstractmethod
    def forward(
        self, source: Packed, summary: Packed, targets: Tensor, label_smoothing: float
    ) -> tuple[Tensor, Tensor | None]:
        """Return the targets' summed loss, and if it has them, an extractive logit per source row.

        `summary` is the targets after the start token. A rank with no examples gets a dummy one.
        """

    @abstractmethod
    def flops(self, example: Example) -> int:
        """Return the matmul FLOPs of one forward and backward pass."""

    @abstractmethod
    def activations(self) -> int:
        """Return the most numbers that are saved for the backward pass, per token."""

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    def enable_recomputation(self) -> None:
        """Keep only each layer's input for the backward pass, and compute the rest again there."""
        raise NotImplementedError

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def trained(self) -> dict[str, nn.Parameter]:
        """Return the parameters that are not frozen, which are all that a checkpoint holds."""
        return {name: each for name, each in self.named_parameters() if each.requires_grad}

    def place(self, device: torch.device, dtype: torch.dtype) -> Self:
        """Move the model. Its buffers keep their type, since rotary angles need all of fp32."""
        for parameter in self.parameters():
            parameter.data = parameter.data.to(device, dtype)
        return self.to(device)

    @torch.no_grad()
    def load_weights(self, weights: Mapping[str, Tensor]) -> None:
        for name, parameter in self.trained().items():
            if name in weights or not name.startswith(self.optional):
                parameter.copy_(weights[name])
