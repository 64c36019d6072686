"""Reading a model's weights a tensor at a time, without the slow import of transformers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor

from lsum_core.errors import UserError
from lsum_core.models.folder import loading_weights
from lsum_core.models.hub import weight_files

LOADERS = 2  # threads: packing a weight takes one core, and each thread holds a weight in fp32

Readers = dict[str, Callable[[], Tensor]]  # by a weight's name, less any "model." before it


@dataclass(frozen=True)
class StoredWeights:
    name: str  # for messages
    readers: Readers

    def read(self, name: str, *shape: int) -> Tensor:
        if name not in self.readers:
            raise UserError(f"{self.name} lacks some of its weights, such as {name}.")
        if (tensor := self.readers[name]()).shape != shape:
            raise UserError(
                f"Cannot load the weights in {self.name}: {name} is {list(tensor.shape)}, and "
                f"config.json makes it {list(shape)}."
            )
        return tensor


def in_folder(folder: Path) -> Readers:
    with loading_weights(folder):
        return {name: read for file in weight_files(folder) for name, read in in_file(file).items()}


def in_file(file: Path) -> Readers:
    if file.suffix != ".safetensors":
        return in_memory(torch.load(file, map_location="cpu", weights_only=True))
    # The file is not mapped, or the weights would stay resident, and change if it were overwritten.
    stream = safe_open(file, "pt", backend="pread")
    names = stream.keys()
    return {name.removeprefix("model."): partial(stream.get_tensor, name) for name in names}


def in_memory(weights: Mapping[str, Tensor]) -> Readers:
    return {name.removeprefix("model."): tensor.detach for name, tensor in weights.items()}
