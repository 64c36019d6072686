"""BART's layers over rows of tokens, for training and decoding alike.

`Parts` holds the weights, under transformers' names. The caller says what each row attends to.
"""

from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from torch import Tensor

from lsum_core.models.bart.checkpoint import Architecture

Rowwise = Callable[[Tensor], Tensor]  # [rows, in] -> [rows, out]
Residual = Callable[[Tensor, Tensor], Tensor]  # a block's output and input, to their normalised sum

# Queries, keys or values together, each [rows, heads, head width]. Decoding keeps them in one
# tensor, as its one product gives them. Training keeps them apart, as its weights are.
Heads = TypeVar("Heads")
Given = TypeVar("Given", covariant=True)
Taken = TypeVar("Taken", contravariant=True)


class Parts(Protocol[Given]):
    """Supplies the layers' parts by name. A `bulk` part reads whole sources, even in decoding."""

    architecture: Architecture

    def linear(
        self, name: str, *, shape: tuple[int, int] | None = None, bulk: bool = False
    ) -> Rowwise: ...
    def heads(
        self, name: str, which: str, count: int, *, bulk: bool = False
    ) -> Callable[[Tensor], Given]: ...
    def residual(self, name: str) -> Residual: ...
    def activated(self, name: str, *, shape: tuple[int, int], bulk: bool = False) -> Rowwise: ...


class Attention(Protocol[Taken]):
    """The decoder's two attentions. Each gives [rows, heads, head width]."""

    def to_summary(self, layer: int, qkv: Taken) -> Tensor: ...
    def to_source(self, layer: int, queries: Tensor) -> Tensor: ...


class EncoderLayer(Generic[Heads]):
    def __init__(self, parts: Parts[Heads], number: int) -> None:
        name = f"encoder.layers.{number}"
        self.heads = parts.architecture.encoder_attention_heads
        self.qkv = parts.heads(f"{name}.self_attn", "qkv", self.heads, bulk=True)
        self.out = parts.linear(f"{name}.self_attn.out_proj", bulk=True)
        self.add = parts.residual(f"{name}.self_attn_layer_norm")
        inner = parts.architecture.encoder_ffn_dim
        self.feed_forward = FeedForward(parts, name, inner, bulk=True)

    def __call__(self, rows: Tensor, attend: Callable[[Heads], Tensor]) -> Tensor:
        attended = attend(self.qkv(rows))
        return self.feed_forward(self.add(self.out(attended.flatten(1)), rows))


class DecoderLayer(Generic[Heads]):
    def __init__(self, parts: Parts[Heads], number: int) -> None:
        name = f"decoder.layers.{number}"
        self.number, self.heads = number, parts.architecture.decoder_attention_heads
        self.qkv = parts.heads(f"{name}.self_attn", "qkv", self.heads)
        self.out = parts.linear(f"{name}.self_attn.out_proj")
        self.add = parts.residual(f"{name}.self_attn_layer_norm")
        self.q = parts.linear(f"{name}.encoder_attn.q_proj")
        self.kv = parts.heads(f"{name}.encoder_attn", "kv", self.heads, bulk=True)
        self.source_out = parts.linear(f"{name}.encoder_attn.out_proj")
        self.source_add = parts.residual(f"{name}.encoder_attn_layer_norm")
        self.feed_forward = FeedForward(parts, name, parts.architecture.decoder_ffn_dim)

    def __call__(self, rows: Tensor, attention: Attention[Heads]) -> Tensor:
        attended = attention.to_summary(self.number, self.qkv(rows))
        rows = self.add(self.out(attended.flatten(1)), rows)
        attended = attention.to_source(self.number, self.q(rows).view(len(rows), self.heads, -1))
        return self.feed_forward(self.source_add(self.source_out(attended.flatten(1)), rows))


class FeedForward:
    def __init__(self, parts: Parts[Heads], name: str, inner: int, *, bulk: bool = False) -> None:
        width = parts.architecture.d_model
        self.widen = parts.activated(f"{name}.fc1", shape=(inner, width), bulk=bulk)
        self.narrow = parts.linear(f"{name}.fc2", shape=(width, inner), bulk=bulk)
        self.add = parts.residual(f"{name}.final_layer_norm")

    def __call__(self, rows: Tensor) -> Tensor:
        return self.add(self.narrow(self.widen(rows)), rows)
