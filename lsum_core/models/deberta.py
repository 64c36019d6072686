"""DeBERTa-v3's classifier on lsum's CPU kernels, one unpadded sequence at a time.

transformers projects all relative positions again in every layer of every call, which for a pair of
sentences is as much work as the sentences. Here that is done once, and the last layer computes only
the first token, which is all that the classifier reads.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from ctypes import CDLL
from functools import partial
from math import log
from typing import Any, Literal, Self

import torch
from pydantic import BaseModel, PositiveInt, ValidationError, field_validator
from torch import Tensor
from torch.nn import functional

from lsum_core.kernels.encoder_attention import DisentangledAttention
from lsum_core.kernels.library import PANEL
from lsum_core.kernels.linear import PackedLinear
from lsum_core.kernels.norm import AddAndNorm
from lsum_core.models.bart.layers import Residual, Rowwise
from lsum_core.models.weights import LOADERS, StoredWeights

MOST_TOKENS = 512  # The positions' tables reach no further, whatever the model could read.


class Architecture(BaseModel):
    """The keys of config.json, with transformers' defaults. Only DeBERTa-v3's choices are taken."""

    model_type: Literal["deberta-v2"]
    relative_attention: Literal[True]
    position_biased_input: Literal[False]
    share_att_key: Literal[True]
    norm_rel_ebd: Literal["layer_norm"]
    pos_att_type: tuple[Literal["c2p"], Literal["p2c"]]
    hidden_act: Literal["gelu"] = "gelu"
    pooler_hidden_act: Literal["gelu"] = "gelu"
    type_vocab_size: Literal[0] = 0
    conv_kernel_size: Literal[0] = 0
    max_relative_positions: Literal[-1] = -1
    vocab_size: PositiveInt
    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_hidden_layers: PositiveInt
    num_attention_heads: PositiveInt
    max_position_embeddings: PositiveInt = 512
    position_buckets: PositiveInt
    layer_norm_eps: float = 1e-7
    id2label: dict[int, str]

    @field_validator("pos_att_type", mode="before")
    @classmethod
    def _in_order(cls, kinds: str | list[str] | None) -> list[str]:
        return sorted(kinds.split("|") if isinstance(kinds, str) else kinds or [])

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Self | None:
        """Return the architecture, or None for any other model."""
        try:
            shape = cls.model_validate(config)
        except ValidationError:
            return None
        usual = {
            "embedding_size": shape.hidden_size,
            "attention_head_size": shape.hidden_size / shape.num_attention_heads,
        }
        is_usual = all(config.get(key, size) == size for key, size in usual.items())
        return shape if is_usual and usual["attention_head_size"] % PANEL == 0 else None


class Deberta:
    def __init__(self, shape: Architecture, weights: StoredWeights, kernels: CDLL) -> None:
        parts, width = _Parts(shape, weights, kernels), shape.hidden_size
        table = "deberta.embeddings.word_embeddings.weight"
        self.table = weights.read(table, shape.vocab_size, width)  # It keeps its stored type.
        self.norm = parts.norm("deberta.embeddings.LayerNorm")
        name = "deberta.encoder.rel_embeddings.weight"
        stored = weights.read(name, 2 * shape.position_buckets, width)
        positions = parts.norm("deberta.encoder.LayerNorm")(stored.float())
        layer = partial(_Layer, parts, positions, distance_buckets(shape))
        with ThreadPoolExecutor(LOADERS) as pool:
            layers = pool.map(layer, range(shape.num_hidden_layers))
        self.layers = list(layers)
        self.pooler = parts.tensors("pooler.dense", width, width)
        self.classifier = parts.tensors("classifier", len(shape.id2label), width)

    @torch.inference_mode()
    def __call__(self, tokens: Sequence[int]) -> Tensor:
        """Return the logits of the classes."""
        rows = self.norm(self.table[torch.tensor(tokens)].float())
        for layer in self.layers:
            rows = layer(rows, 1 if layer is self.layers[-1] else len(rows))
        pooled = functional.gelu(functional.linear(rows[0], *self.pooler))
        return functional.linear(pooled, *self.classifier)


class _Layer:
    def __init__(self, parts: "_Parts", positions: Tensor, buckets: Tensor, number: int) -> None:
        name, shape = f"deberta.encoder.layer.{number}", parts.shape
        width, inner = shape.hidden_size, shape.intermediate_size
        self.heads = shape.num_attention_heads
        query, key, value = (
            parts.tensors(f"{name}.attention.self.{part}_proj", width, width)
            for part in ("query", "key", "value")
        )
        # A score is the sum of three products, so it is scaled as one of thrice the width.
        query = query[0] / 3**0.5, query[1] / 3**0.5
        self.qkv = PackedLinear(parts.kernels, *map(torch.cat, zip(query, key, value, strict=True)))
        projected = torch.stack([functional.linear(positions, *each) for each in (query, key)], 1)
        projected = projected.unflatten(2, (self.heads, -1))
        self.attend = DisentangledAttention(parts.kernels, projected, buckets)
        self.out = parts.linear(f"{name}.attention.output.dense", width, width)
        self.out_add = parts.residual(f"{name}.attention.output.LayerNorm")
        self.widen = parts.linear(f"{name}.intermediate.dense", inner, width, gelu=True)
        self.narrow = parts.linear(f"{name}.output.dense", width, inner)
        self.add = parts.residual(f"{name}.output.LayerNorm")

    def __call__(self, rows: Tensor, count: int) -> Tensor:
        """Return the first `count` rows of the layer's output."""
        attended = self.attend(self.qkv(rows).view(len(rows), 3, self.heads, -1), count)
        rows = self.out_add(self.out(attended.flatten(1)), rows[:count])
        return self.add(self.narrow(self.widen(rows)), rows)


class _Parts:
    def __init__(self, shape: Architecture, weights: StoredWeights, kernels: CDLL) -> None:
        self.shape, self.weights, self.kernels = shape, weights, kernels

    def tensors(self, name: str, *sizes: int) -> tuple[Tensor, Tensor]:
        weight, bias = f"{name}.weight", f"{name}.bias"
        return self.weights.read(weight, *sizes).float(), self.weights.read(bias, sizes[0]).float()

    def linear(self, name: str, outputs: int, inputs: int, *, gelu: bool = False) -> Rowwise:
        return PackedLinear(self.kernels, *self.tensors(name, outputs, inputs), gelu=gelu)

    def norm(self, name: str) -> Rowwise:
        gain, bias = self.tensors(name, self.shape.hidden_size)
        epsilon = self.shape.layer_norm_eps
        return lambda rows: torch.layer_norm(rows, gain.shape, gain, bias, epsilon)

    def residual(self, name: str) -> Residual:
        gain, bias = self.tensors(name, self.shape.hidden_size)
        return AddAndNorm(self.kernels, gain, bias, self.shape.layer_norm_eps)


def distance_buckets(shape: Architecture) -> Tensor:
    """Return the row of the positions' table for each distance, from the most negative."""
    farthest, exact = shape.max_position_embeddings - 1, shape.position_buckets // 2
    reach = min(farthest, MOST_TOKENS - 1)
    apart = torch.arange(-reach, reach + 1)
    share = (apart.abs().clamp(min=exact) / exact).log() / log(farthest / exact)
    far = ((share * (exact - 1)).ceil().long() + exact) * apart.sign()
    rows = torch.where(apart.abs() <= exact, apart, far) + shape.position_buckets
    return rows.clamp(0, 2 * shape.position_buckets - 1)
