"""A BART checkpoint: its shape, and its weights by name."""

from dataclasses import dataclass
from typing import Any, Self

from pydantic import PositiveInt, model_validator

from lsum_core.models.folder import ModelFolder, loading_weights
from lsum_core.models.settings import TokenSpace
from lsum_core.models.trainable import HEAD_FILE
from lsum_core.models.weights import StoredWeights, in_file, in_folder, in_memory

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
class Checkpoint(StoredWeights):
    architecture: Architecture

    @classmethod
    def of_model(cls, bart: Any, controls: Any = None, head: Any = None) -> Self:
        """Return the checkpoint of a transformers model that is in memory."""
        architecture = Architecture.model_validate(bart.config.to_dict())
        weights = dict(bart.named_parameters()) | dict(bart.named_buffers())  # a tied table once
        added = {CONTROLS: controls, HEAD: head}
        weights |= {name: layer.weight for name, layer in added.items() if layer is not None}
        return cls("The model", in_memory(weights), architecture)

    @classmethod
    def of_folder(cls, model: ModelFolder) -> Self:
        folder, architecture = model.path, model.settings(Architecture)
        readers = in_folder(folder)
        with loading_weights(folder):
            for name, own in ((CONTROLS, CONTROLS_FILE), (HEAD, HEAD_FILE)):
                if (folder / own).is_file():
                    readers[name] = in_file(folder / own)["weight"]
        return cls(str(folder), readers, architecture)

    def table_name(self, role: str) -> str:
        """Return the name under which the checkpoint stores the table for `role`, one of TIED."""
        names = [f"{each}.weight" for each in (role, *TIED)]
        return next((name for name in names if name in self.readers), names[0])
