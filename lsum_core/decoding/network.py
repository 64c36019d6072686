"""BART's layers for inference, over rows of tokens. The caller says what each row attends to."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional

from lsum_core.decoding.precision import Linear, Precision
from lsum_core.errors import UserError
from lsum_core.models.checkpoint import Checkpoint

POSITION_OFFSET = 2  # BART's table of positions begins with two unused rows
LOADERS = 2  # packing a weight takes one core, and each loader holds one in fp32


class Attention(Protocol):
    """The decoder's two attentions. Each takes and gives [rows, heads, head width]."""

    def to_summary(self, layer: int, queries: Tensor, keys_values: Tensor) -> Tensor: ...
    def to_source(self, layer: int, queries: Tensor) -> Tensor: ...


class Network:
    def __init__(self, checkpoint: Checkpoint, precision: Precision) -> None:
        self.architecture, self.precision = checkpoint.architecture, precision
        parts, shape = Parts(checkpoint, precision), checkpoint.architecture
        self.embed_source = Embedding(parts, "encoder")
        self.embed_summary = Embedding(parts, "decoder")
        with ThreadPoolExecutor(LOADERS) as pool:
            logits = pool.submit(parts.logits)
            encoder = pool.map(partial(EncoderLayer, parts), range(shape.encoder_layers))
            decoder = pool.map(partial(DecoderLayer, parts), range(shape.decoder_layers))
        self.logits, self.encoder, self.decoder = logits.result(), list(encoder), list(decoder)

    def empty_cache(self, tokens: int, *places: int) -> Tensor:
        """Room for keys and values: [*places, layers, 2, heads, tokens, head width]."""
        heads = self.architecture.decoder_attention_heads
        shape = (*places, len(self.decoder), 2, heads, tokens, self.architecture.d_model // heads)
        return torch.empty(shape, dtype=self.precision.cache, device=self.precision.device)

    def encode(self, source: Sequence[int]) -> Tensor:
        """The keys and values that the decoder reads a source by."""
        tokens = torch.tensor(source, device=self.precision.device)
        cache = self.empty_cache(len(source))
        rows = self.embed_source(tokens, torch.arange(len(tokens), device=tokens.device))
        for layer in self.encoder:
            rows = layer(rows)
        for reader, entry in zip(self.decoder, cache, strict=True):
            entry.copy_(reader.kv(rows).view(len(rows), 2, reader.heads, -1).movedim(0, 2))
        return cache

    def decode(self, tokens: Tensor, positions: Tensor, attention: Attention) -> Tensor:
        """The next token's log-probabilities in fp32: [rows, vocabulary]."""
        rows = self.embed_summary(tokens, positions)
        for layer in self.decoder:
            rows = layer(rows, attention)
        return self.logits(rows).log_softmax(-1, dtype=torch.float32)


class Parts:
    """Makes a layer's parts from a checkpoint, one at a time, so that it is never whole in fp32."""

    def __init__(self, checkpoint: Checkpoint, precision: Precision) -> None:
        self.checkpoint, self.precision = checkpoint, precision
        self.architecture = checkpoint.architecture
        self.width = self.architecture.d_model
        self.tables: dict[str, Tensor] = {}

    def tensor(self, name: str, *shape: int) -> Tensor:
        return self.precision.place(self.checkpoint.read(name, *shape))

    def linear(
        self, *names: str, shape: tuple[int, int] | None = None, bulk: bool = False
    ) -> Linear:
        """Several layers that read the same input become one product."""
        shape = shape or (self.width, self.width)
        weights = [self.checkpoint.read(f"{name}.weight", *shape) for name in names]
        biases = [self.checkpoint.read(f"{name}.bias", shape[0]) for name in names]
        weight = torch.cat(weights) if len(names) > 1 else weights[0]
        return self.precision.linear(weight, torch.cat(biases), bulk=bulk)

    def norm(self, name: str) -> Callable[[Tensor], Tensor]:
        gain, bias = (self.tensor(f"{name}.{part}", self.width) for part in ("weight", "bias"))
        return partial(torch.layer_norm, normalized_shape=[self.width], weight=gain, bias=bias)

    def feed_forward(
        self, name: str, inner: int, *, bulk: bool = False
    ) -> Callable[[Tensor], Tensor]:
        widen = self.linear(f"{name}.fc1", shape=(inner, self.width), bulk=bulk)
        narrow = self.linear(f"{name}.fc2", shape=(self.width, inner), bulk=bulk)
        activate = _activation(self.architecture.activation_function)
        norm = self.norm(f"{name}.final_layer_norm")
        return lambda rows: norm(narrow(activate(widen(rows))).add_(rows))

    def logits(self) -> Linear:
        size = self.architecture.vocab_size
        biased = "final_logits_bias" in self.checkpoint.readers
        bias = self.tensor("final_logits_bias", 1, size)[0] if biased else torch.zeros(size)
        return self.precision.linear(self.table("lm_head"), bias)

    def table(self, role: str) -> Tensor:
        if (name := self.checkpoint.table_name(role)) not in self.tables:
            self.tables[name] = self.tensor(name, self.architecture.vocab_size, self.width)
        return self.tables[name]


def _activation(name: str) -> Callable[[Tensor], Tensor]:
    if name == "gelu":
        return functional.gelu
    from transformers.activations import ACT2FN  # slow to import, and seldom needed

    if name not in ACT2FN:
        raise UserError(f"The model's config.json names an unknown activation, {name!r}.")
    return ACT2FN[name]


class Embedding:
    def __init__(self, parts: Parts, stack: str) -> None:
        length = parts.architecture.max_position_embeddings + POSITION_OFFSET
        positions = parts.tensor(f"{stack}.embed_positions.weight", length, parts.width)
        self.positions = positions[POSITION_OFFSET:]
        self.tokens = parts.table(f"{stack}.embed_tokens")
        self.scale = parts.width**0.5 if parts.architecture.scale_embedding else 1.0
        self.norm = parts.norm(f"{stack}.layernorm_embedding")

    def __call__(self, tokens: Tensor, positions: Tensor) -> Tensor:
        return self.norm(self.tokens[tokens] * self.scale + self.positions[positions])


class EncoderLayer:
    def __init__(self, parts: Parts, number: int) -> None:
        name = f"encoder.layers.{number}"
        self.heads = parts.architecture.encoder_attention_heads
        self.qkv = parts.linear(*(f"{name}.self_attn.{part}_proj" for part in "qkv"), bulk=True)
        self.out = parts.linear(f"{name}.self_attn.out_proj", bulk=True)
        self.norm = parts.norm(f"{name}.self_attn_layer_norm")
        self.feed_forward = parts.feed_forward(name, parts.architecture.encoder_ffn_dim, bulk=True)

    def __call__(self, rows: Tensor) -> Tensor:
        q, k, v = self.qkv(rows).view(1, len(rows), 3, self.heads, -1).transpose(1, 3).unbind(2)
        attended = functional.scaled_dot_product_attention(q, k, v)[0].transpose(0, 1)
        return self.feed_forward(self.norm(self.out(attended.flatten(1)).add_(rows)))


class DecoderLayer:
    def __init__(self, parts: Parts, number: int) -> None:
        name = f"decoder.layers.{number}"
        self.number, self.heads = number, parts.architecture.decoder_attention_heads
        self.qkv = parts.linear(*(f"{name}.self_attn.{part}_proj" for part in "qkv"))
        self.out = parts.linear(f"{name}.self_attn.out_proj")
        self.norm = parts.norm(f"{name}.self_attn_layer_norm")
        self.q = parts.linear(f"{name}.encoder_attn.q_proj")
        self.kv = parts.linear(*(f"{name}.encoder_attn.{part}_proj" for part in "kv"), bulk=True)
        self.source_out = parts.linear(f"{name}.encoder_attn.out_proj")
        self.source_norm = parts.norm(f"{name}.encoder_attn_layer_norm")
        self.feed_forward = parts.feed_forward(name, parts.architecture.decoder_ffn_dim)

    def __call__(self, rows: Tensor, attention: Attention) -> Tensor:
        qkv = self.qkv(rows).view(len(rows), 3, self.heads, -1)
        attended = attention.to_summary(self.number, qkv[:, 0], qkv[:, 1:])
        rows = self.norm(self.out(attended.flatten(1)).add_(rows))
        attended = attention.to_source(self.number, self.q(rows).view(len(rows), self.heads, -1))
        rows = self.source_norm(self.source_out(attended.flatten(1)).add_(rows))
        return self.feed_forward(rows)
