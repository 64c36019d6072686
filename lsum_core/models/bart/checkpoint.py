"""Reading a BART checkpoint a tensor at a time, without the slow import of transformers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch
from pydantic import PositiveInt, model_validator
from safetensors import safe_open
from torch import Tensor

from lsum_core.errors import UserError
from lsum_core.models.folder import ModelFolder, loading_weights
from lsum_core.models.hub import weight_files
from lsum_core.models.settings import TokenSpace
from lsum_core.models.trainable import HEAD_FILE

# These are four names for one tied embedding table. A checkpoint may hold any of them, or all.
TIED = ("shared", "decoder.embed_tokens", "encoder.embed_tokens", "lm_head")

CONTROLS_FILE = "controls.safetensors"
CONTROLS = "controls.weight"
HEAD = "head.weight"  # The planner ranks sentences, for which it needs no bias.
# These scale the controls' shifts of the decoder's input and output. The shifts start from zero,
# and have to learn faster than the pretrained weights.
INPUT_GAIN, OUTPUT_GAIN = 8, 64


class Architecture(TokenSpace):
    """The keys of config.json that lsum reads, with transformers' defaults."""

    vocab_size: PositiveInt = 50265
    bos_token_id: int = 0
    eos_token_id: int = 2
    decoder_start_token_id: int = 2
    d_model: PositiveInt = 1024
    encoder_layers: PositiveInt = 12
    decoder_layers: PositiveInt = 12
    encoder_attention_heads: PositiveInt = 16
    decoder_attention_heads: PositiveInt = 16
    encoder_ffn_dim: PositiveInt = 4096
    decoder_ffn_dim: PositiveInt = 4096
    activation_function: str = "gelu"
    scale_embedding: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        heads = (self.encoder_attention_heads, self.decoder_attention_heads)
        if any(self.d_model % count for count in heads):
            raise ValueError("the attention heads do not divide d_model")
        special = (self.bos_token_id, self.eos_token_id, self.decoder_start_token_id)
        if not all(0 <= token < self.vocab_size for token in special):
            raise ValueError("a special token lies outside the vocabulary")
        return self


@dataclass(frozen=True)
class Checkpoint:
    name: str  # for messages
    architecture: Architecture
    readers: Mapping[str, Callable[[], Tensor]]  # by a weight's name, less any "model." before it

    @classmethod
    def of_model(cls, bart: Any, controls: Any = None, head: Any = None) -> Self:
        """Return the checkpoint of a transformers model that is in memory."""
        architecture = Architecture.model_validate(bart.config.to_dict())
        weights = dict(bart.named_parameters()) | dict(bart.named_buffers())  # a tied table once
        added = {CONTROLS: controls, HEAD: head}
        weights |= {name: layer.weight for name, layer in added.items() if layer is not None}
        return cls("The model", architecture, _in_memory(weights))

    @classmethod
    def of_folder(cls, model: ModelFolder) -> Self:
        folder, architecture = model.path, model.settings(Architecture)
        readers: dict[str, Callable[[], Tensor]] = {}
        with loading_weights(folder):
            for file in weight_files(folder):
                readers |= _readers(file)
            for name, own in ((CONTROLS, CONTROLS_FILE), (HEAD, HEAD_FILE)):
                if (folder / own).is_file():
                    readers[name] = _readers(folder / own)["weight"]
        return cls(str(folder), architecture, readers)

    def read(self, name: str, *shape: int) -> Tensor:
        if name not in self.readers:
            raise UserError(f"{self.name} lacks some of BART's weights, such as {name}.")
        if (tensor := self.readers[name]()).shape != shape:
            raise UserError(
                f"Cannot load the weights in {self.name}: {name} is {list(tensor.shape)}, and "
                f"config.json makes it {list(shape)}."
            )
        return tensor

    def table_name(self, role: str) -> str:
        """Return the name under which the checkpoint stores the table for `role`, one of TIED."""
        names = [f"{each}.weight" for each in (role, *TIED)]
        return next((name for name in names if name in self.readers), names[0])


def _readers(file: Path) -> dict[str, Callable[[], Tensor]]:
    if file.suffix != ".safetensors":
        return _in_memory(torch.load(file, map_location="cpu", weights_only=True))
    # The file is not mapped, or the weights would stay resident, and change if it were overwritten.
    stream = safe_open(file, "pt", backend="pread")
    names = stream.keys()
    return {name.removeprefix("model."): partial(stream.get_tensor, name) for name in names}


def _in_memory(weights: Mapping[str, Tensor]) -> dict[str, Callable[[], Tensor]]:
    return {name.removeprefix("model."): tensor.detach for name, tensor in weights.items()}
