"""BART's layers for training: packed rows and dropout, on the weights of transformers' model.

Each weight is used by calling its module, because that is when ZeRO 3 gathers it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from lsum_core.models.checkpoint import Architecture
from lsum_core.models.layers import DecoderLayer, EncoderLayer, Residual, Rowwise
from lsum_core.models.packed import Packed, PackedAttention

LEVELS = 2**16  # of the random number that decides whether an element is dropped


class PackedNetwork:
    def __init__(self, bart: Any) -> None:
        self.parts = parts = ModuleParts(bart)
        self.encoder = [EncoderLayer(parts, n) for n in range(parts.architecture.encoder_layers)]
        self.decoder = [DecoderLayer(parts, n) for n in range(parts.architecture.decoder_layers)]
        self.recompute = False  # whether to keep only each layer's input for the backward pass

    def __call__(self, source: Packed, summary: Packed) -> tuple[Tensor, Tensor]:
        """The encoder's and the decoder's last rows."""
        run: Callable[..., Tensor] = (
            partial(checkpoint, use_reentrant=False) if self.recompute else _call
        )
        dropout = self.parts.rate("attention_dropout")
        within_source = PackedAttention(source, source, dropout)
        encoded = self.parts.embed("encoder", source)
        for encoder_layer in self.encoder:
            encoded = run(encoder_layer, encoded, lambda qkv: within_source(*qkv.unbind(1)))

        within_summary = PackedAttention(summary, summary, dropout, causal=True)
        across = PackedAttention(summary, source, dropout)
        attention = _Attention(self.decoder, encoded, within_summary, across)
        decoded = self.parts.embed("decoder", summary)
        for decoder_layer in self.decoder:
            decoded = run(decoder_layer, decoded, attention)
        return encoded, decoded


def _call(layer: Callable[..., Tensor], *inputs: Any) -> Tensor:
    return layer(*inputs)


@dataclass(frozen=True)
class _Attention:
    layers: Sequence[DecoderLayer]
    encoded: Tensor
    within_summary: PackedAttention
    across: PackedAttention

    def to_summary(self, layer: int, qkv: Tensor) -> Tensor:
        return self.within_summary(*qkv.unbind(1))

    def to_source(self, layer: int, queries: Tensor) -> Tensor:
        return self.across(queries, *self.layers[layer].keys_values(self.encoded).unbind(1))


class ModuleParts:
    def __init__(self, bart: Any) -> None:
        self.bart, self.module = bart, bart.model.get_submodule
        self.architecture = Architecture.model_validate(bart.config.to_dict())
        self.tied = bart.lm_head.weight is bart.model.decoder.embed_tokens.weight

    def rate(self, dropout: str) -> float:
        return getattr(self.bart.config, dropout) if self.bart.training else 0.0

    def embed(self, stack: str, packed: Packed) -> Tensor:
        table = self.module(f"{stack}.embed_tokens")
        # The loss gives a tied table a dense gradient. Adding rows to it spares making two more.
        table.sparse = self.tied and packed.tokens.is_cpu
        places = self.module(f"{stack}.embed_positions")(
            packed.tokens, position_ids=packed.positions
        )
        rows = table(packed.tokens) + places.squeeze(0)
        return dropout(self.module(f"{stack}.layernorm_embedding")(rows), self.rate("dropout"))

    def linear(
        self, *names: str, shape: tuple[int, int] | None = None, bulk: bool = False
    ) -> Rowwise:
        layers = list(map(self.module, names))
        if len(layers) == 1:
            return layers[0]
        return lambda rows: torch.cat([layer(rows) for layer in layers], 1)

    def residual(self, name: str) -> Residual:
        norm = self.module(name)
        return lambda output, rows: norm(rows + dropout(output, self.rate("dropout")))

    def activation(self) -> Rowwise:
        activate = self.module("encoder.layers.0").activation_fn
        return lambda rows: dropout(activate(rows), self.rate("activation_dropout"))


def dropout(rows: Tensor, rate: float) -> Tensor:
    """On a CPU, PyTorch's draws a number for each element, on one core, and keeps a float mask."""
    if not rate or not rows.is_cpu:
        return functional.dropout(rows, rate)
    dropped = min(round(rate * LEVELS), LEVELS - 1)
    bits = torch.empty(-(-rows.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    kept = bits.view(torch.int16)[: rows.numel()].view_as(rows) >= dropped - LEVELS // 2
    return (rows * kept).mul_(LEVELS / (LEVELS - dropped))
