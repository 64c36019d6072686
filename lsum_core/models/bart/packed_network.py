"""BART's layers for training: packed rows and dropout, on the weights of transformers' model.

Each weight is used by calling its module, because that is when ZeRO 3 gathers it. A
checkpoint's LayerDrop is ignored, since ZeRO needs every rank in every layer. `torch.compile` is
not used: on a CPU it took a minute, and made an update no faster.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from lsum_core.models.bart.checkpoint import Architecture
from lsum_core.models.bart.layers import DecoderLayer, EncoderLayer, Residual, Rowwise
from lsum_core.models.gpu_kernels import disable_cudnn_attention
from lsum_core.models.packed import Packed, PackedAttention

LEVELS = 2**16  # the values of the 16-bit random number that decides if an element is dropped


class PackedNetwork:
    def __init__(self, bart: Any) -> None:
        disable_cudnn_attention()
        self.parts = parts = ModuleParts(bart)
        self.encoder = [EncoderLayer(parts, n) for n in range(parts.architecture.encoder_layers)]
        self.decoder = [DecoderLayer(parts, n) for n in range(parts.architecture.decoder_layers)]
        self.recompute = False  # whether to keep only each layer's input for the backward pass

    def encode(self, source: Packed, rows: Tensor) -> Tensor:
        """Return the encoder's output, given `rows`, the embeddings of the source's tokens."""
        attend = PackedAttention(source, source, self.parts.rate("attention_dropout"))
        rows = self.parts.embed("encoder", rows, source.positions)
        return self._run(self.encoder, rows, lambda qkv: attend(*qkv))

    def decode(self, summary: Packed, rows: Tensor, source: Packed, encoded: Tensor) -> Tensor:
        rate = self.parts.rate("attention_dropout")
        within = PackedAttention(summary, summary, rate, causal=True)
        across = PackedAttention(summary, source, rate)
        attention = _Attention(self.decoder, encoded, within, across)
        rows = self.parts.embed("decoder", rows, summary.positions)
        return self._run(self.decoder, rows, attention)

    def _run(self, layers: Sequence[Callable[..., Tensor]], rows: Tensor, attend: Any) -> Tensor:
        for layer in layers:
            run = partial(checkpoint, layer, use_reentrant=False) if self.recompute else layer
            rows = run(rows, attend)
        return rows


@dataclass(frozen=True)
class _Attention:
    layers: Sequence[DecoderLayer[list[Tensor]]]
    encoded: Tensor
    within: PackedAttention
    across: PackedAttention

    def to_summary(self, layer: int, qkv: list[Tensor]) -> Tensor:
        return self.within(*qkv)

    def to_source(self, layer: int, queries: Tensor) -> Tensor:
        return self.across(queries, *self.layers[layer].kv(self.encoded))


class ModuleParts:
    def __init__(self, bart: Any) -> None:
        self.bart, self.module = bart, bart.model.get_submodule
        self.architecture = Architecture.model_validate(bart.config.to_dict())

    def rate(self, dropout: str) -> float:
        return getattr(self.bart.config, dropout) if self.bart.training else 0.0

    def embed(self, stack: str, rows: Tensor, positions: Tensor) -> Tensor:
        scale = self.architecture.d_model**0.5 if self.architecture.scale_embedding else 1.0
        positional = self.module(f"{stack}.embed_positions")(positions, position_ids=positions)
        rows = positional.squeeze(0).add(rows, alpha=scale)
        return dropout(self.module(f"{stack}.layernorm_embedding")(rows), self.rate("dropout"))

    def linear(
        self, name: str, *, shape: tuple[int, int] | None = None, bulk: bool = False
    ) -> Rowwise:
        return self.module(name)

    def heads(
        self, name: str, which: str, count: int, *, bulk: bool = False
    ) -> Callable[[Tensor], list[Tensor]]:
        layers = [self.module(f"{name}.{part}_proj") for part in which]
        return lambda rows: [layer(rows).view(len(rows), count, -1) for layer in layers]

    def residual(self, name: str) -> Residual:
        norm = self.module(name)
        return lambda output, rows: norm(rows + dropout(output, self.rate("dropout")))

    def activated(self, name: str, *, shape: tuple[int, int], bulk: bool = False) -> Rowwise:
        linear, activate = self.module(name), self.module("encoder.layers.0").activation_fn
        return lambda rows: dropout(activate(linear(rows)), self.rate("activation_dropout"))


def dropout(rows: Tensor, rate: float) -> Tensor:
    """Apply dropout. On a CPU, PyTorch's draws per element on one core and keeps a float mask."""
    if not rate or not rows.is_cpu:
        return functional.dropout(rows, rate)
    dropped = min(round(rate * LEVELS), LEVELS - 1)
    bits = torch.empty(-(-rows.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    kept = bits.view(torch.int16)[: rows.numel()].view_as(rows) >= dropped - LEVELS // 2
    return (rows * kept.view(torch.uint8)).mul_(LEVELS / (LEVELS - dropped))
