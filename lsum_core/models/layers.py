"""BART's layers over rows of tokens, for training and decoding alike.

`Parts` holds the weights, under transformers' names. The caller says what each row attends to.
"""

from collections.abc import Callable
from typing import Protocol

from torch import Tensor

from lsum_core.models.checkpoint import Architecture

Rowwise = Callable[[Tensor], Tensor]  # [rows, in] -> [rows, out]
Residual = Callable[[Tensor, Tensor], Tensor]  # a block's output and input, to their normalised sum


class Parts(Protocol):
    architecture: Architecture

    def linear(
        self, *names: str, shape: tuple[int, int] | None = None, bulk: bool = False
    ) -> Rowwise:
        """Several names give their outputs side by side. A `bulk` layer reads whole sources."""

    def residual(self, name: str) -> Residual: ...
    def activation(self) -> Rowwise: ...


class Attention(Protocol):
    """The decoder's two attentions. Each gives [rows, heads, head width]."""

    def to_summary(self, layer: int, qkv: Tensor) -> Tensor:
        """`qkv` is [rows, 3, heads, head width]."""

    def to_source(self, layer: int, queries: Tensor) -> Tensor: ...


class EncoderLayer:
    def __init__(self, parts: Parts, number: int) -> None:
        name = f"encoder.layers.{number}"
        self.heads = parts.architecture.encoder_attention_heads
        self.qkv = parts.linear(*(f"{name}.self_attn.{part}_proj" for part in "qkv"), bulk=True)
        self.out = parts.linear(f"{name}.self_attn.out_proj", bulk=True)
        self.add = parts.residual(f"{name}.self_attn_layer_norm")
        self.feed_forward = _feed_forward(
            parts, name, parts.architecture.encoder_ffn_dim, bulk=True
        )

    def __call__(self, rows: Tensor, attend: Callable[[Tensor], Tensor]) -> Tensor:
        attended = attend(self.qkv(rows).view(len(rows), 3, self.heads, -1))
        return self.feed_forward(self.add(self.out(attended.flatten(1)), rows))


class DecoderLayer:
    def __init__(self, parts: Parts, number: int) -> None:
        name = f"decoder.layers.{number}"
        self.number, self.heads = number, parts.architecture.decoder_attention_heads
        self.qkv = parts.linear(*(f"{name}.self_attn.{part}_proj" for part in "qkv"))
        self.out = parts.linear(f"{name}.self_attn.out_proj")
        self.add = parts.residual(f"{name}.self_attn_layer_norm")
        self.q = parts.linear(f"{name}.encoder_attn.q_proj")
        self.kv = parts.linear(*(f"{name}.encoder_attn.{part}_proj" for part in "kv"), bulk=True)
        self.source_out = parts.linear(f"{name}.encoder_attn.out_proj")
        self.source_add = parts.residual(f"{name}.encoder_attn_layer_norm")
        self.feed_forward = _feed_forward(parts, name, parts.architecture.decoder_ffn_dim)

    def keys_values(self, encoded: Tensor) -> Tensor:
        """What this layer reads a source by: [rows, 2, heads, head width]."""
        return self.kv(encoded).view(len(encoded), 2, self.heads, -1)

    def __call__(self, rows: Tensor, attention: Attention) -> Tensor:
        qkv = self.qkv(rows).view(len(rows), 3, self.heads, -1)
        rows = self.add(self.out(attention.to_summary(self.number, qkv).flatten(1)), rows)
        attended = attention.to_source(self.number, self.q(rows).view(len(rows), self.heads, -1))
        return self.feed_forward(self.source_add(self.source_out(attended.flatten(1)), rows))


def _feed_forward(parts: Parts, name: str, inner: int, *, bulk: bool = False) -> Rowwise:
    width = parts.architecture.d_model
    widen = parts.linear(f"{name}.fc1", shape=(inner, width), bulk=bulk)
    narrow = parts.linear(f"{name}.fc2", shape=(width, inner), bulk=bulk)
    activate, add = parts.activation(), parts.residual(f"{name}.final_layer_norm")
    return lambda rows: add(narrow(activate(widen(rows))), rows)
