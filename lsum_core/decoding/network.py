"""BART for inference: its layers, made from a checkpoint in one precision."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from lsum_core.decoding.precision import Precision
from lsum_core.devices import keep_few_kernels
from lsum_core.errors import UserError
from lsum_core.kernels.encoder_attention import attend_within
from lsum_core.kernels.library import PANEL
from lsum_core.kernels.linear import PackedLinear
from lsum_core.kernels.norm import AddAndNorm
from lsum_core.models.bart.checkpoint import CONTROLS, HEAD, INPUT_GAIN, OUTPUT_GAIN, Checkpoint
from lsum_core.models.bart.layers import Attention, DecoderLayer, EncoderLayer, Residual, Rowwise
from lsum_core.models.bart.planner import sentence_means
from lsum_core.models.controls import CONDITIONING_WIDTH
from lsum_core.models.gpu_kernels import disable_cudnn_attention, pad_vocabulary
from lsum_core.models.plain_attention import PlainAttention
from lsum_core.models.weights import LOADERS

POSITION_OFFSET = 2  # BART's table of positions begins with two unused rows.
EPSILON = 1e-5  # Every layer norm of BART has this one.
KERNELS = 16  # oneDNN's cache: enough kernels for a decoding step and for encoding a new source


class Network:
    def __init__(self, checkpoint: Checkpoint, precision: Precision) -> None:
        keep_few_kernels(KERNELS)
        disable_cudnn_attention()
        self.architecture, self.precision = checkpoint.architecture, precision
        parts, shape = CheckpointParts(checkpoint, precision), checkpoint.architecture
        self.logits = parts.logits()  # The table is in fp32 while nothing else takes memory.
        self.embed_source = Embedding(parts, "encoder")
        self.embed_summary = Embedding(parts, "decoder")
        self.controls: Tensor | None = None  # [2, CONDITIONING_WIDTH, width]
        if CONTROLS in checkpoint.readers:
            weight = parts.tensor(CONTROLS, 2 * parts.width, CONDITIONING_WIDTH)
            before, after = weight.T.chunk(2, dim=1)
            self.controls = torch.stack([INPUT_GAIN * before, OUTPUT_GAIN * after])
        self.head = parts.tensor(HEAD, 1, parts.width)[0] if HEAD in checkpoint.readers else None
        with ThreadPoolExecutor(LOADERS) as pool:
            encoder = pool.map(partial(EncoderLayer, parts), range(shape.encoder_layers))
            decoder = pool.map(partial(DecoderLayer, parts), range(shape.decoder_layers))
        self.encoder, self.decoder = list(encoder), list(decoder)
        if kernels := precision.kernels:  # glibc would keep the loaders' freed memory for them.
            kernels.malloc_trim(0)

    def empty_cache(self, tokens: int, *batch: int) -> Tensor:
        """Return an uninitialised KV cache: [*batch, layers, 2, heads, tokens, head width]."""
        heads = self.architecture.decoder_attention_heads
        shape = (*batch, len(self.decoder), 2, heads, tokens, self.architecture.d_model // heads)
        return torch.empty(shape, dtype=self.precision.cache, device=self.precision.device)

    def encode(self, source: Sequence[int]) -> Tensor:
        """Encode a source, and return each decoder layer's cross-attention keys and values."""
        cache = self.empty_cache(len(source))
        for entries, stored in zip(self.source_entries(source), cache, strict=True):
            stored.copy_(entries.movedim(0, 2))
        return cache

    def source_entries(self, source: Sequence[int]) -> Iterator[Tensor]:
        """Yield the same for one layer at a time, as [tokens, 2, heads, head width]."""
        rows = self._encoder_states(torch.tensor(source, device=self.precision.device))
        return (layer.kv(rows) for layer in self.decoder)

    @torch.inference_mode()
    def plan(self, source: Sequence[int]) -> list[float]:
        """Return the planner's score of each sentence, in a source with <s> before every one."""
        assert self.head is not None, "The model was trained with no extractive weight."
        tokens = torch.tensor(source, device=self.precision.device)
        logits = self._encoder_states(tokens).float() @ self.head.float()
        scores = sentence_means(logits, tokens, self.architecture)
        return scores[tokens == self.architecture.bos_token_id].tolist()

    def decode(
        self, tokens: Tensor, positions: Tensor, conditioning: Tensor, attention: Attention[Tensor]
    ) -> Tensor:
        """Return the next token's log-probabilities in fp32: [rows, vocabulary]."""
        layers = partial(self.decoder_layers, attention=attention)
        logits = self.logits(self.decoder_states(tokens, positions, conditioning, layers))
        unpadded = logits[:, : self.architecture.vocab_size]
        return unpadded.log_softmax(-1, dtype=torch.float32)

    def decoder_states(
        self, tokens: Tensor, positions: Tensor, conditioning: Tensor, layers: Rowwise
    ) -> Tensor:
        controls = self.controls
        shifts = None if controls is None else conditioning.to(controls.dtype) @ controls
        rows = layers(self.embed_summary(tokens, positions, None if shifts is None else shifts[0]))
        return rows if shifts is None else rows + shifts[1]

    def decoder_layers(self, rows: Tensor, attention: Attention[Tensor]) -> Tensor:
        for layer in self.decoder:
            rows = layer(rows, attention)
        return rows

    def _encoder_states(self, tokens: Tensor) -> Tensor:
        rows = self.embed_source(tokens, torch.arange(len(tokens), device=tokens.device))
        for layer in self.encoder:
            rows = layer(rows, self._attend_to_all)
        return rows

    def _attend_to_all(self, qkv: Tensor) -> Tensor:
        kernels, plain = self.precision.kernels, self.precision.plain_attention
        if kernels and not plain and qkv.shape[3] % PANEL == 0:
            return attend_within(kernels, qkv)
        queries, keys, values = (qkv.bfloat16() if plain else qkv)[None].transpose(1, 3).unbind(2)
        if plain:
            attended = PlainAttention.apply(queries, keys, values, False)
        else:
            attended = functional.scaled_dot_product_attention(queries, keys, values)
        return attended[0].transpose(0, 1).to(qkv.dtype)


class CheckpointParts:
    """Makes the layers' parts one at a time, so that the checkpoint is never all held in fp32."""

    def __init__(self, checkpoint: Checkpoint, precision: Precision) -> None:
        self.checkpoint, self.precision = checkpoint, precision
        self.architecture = checkpoint.architecture
        self.width = self.architecture.d_model
        self.tables: dict[str, Tensor | PackedLinear] = {}

    def tensor(self, name: str, *shape: int) -> Tensor:
        return self.precision.place(self.checkpoint.read(name, *shape))

    def linear(
        self,
        name: str,
        *more: str,
        shape: tuple[int, int] | None = None,
        bulk: bool = False,
        gelu: bool = False,
    ) -> Rowwise:
        """Return a linear layer. Several that read the same input are fused into one product."""
        names, shape = (name, *more), shape or (self.width, self.width)
        weights = [self.checkpoint.read(f"{name}.weight", *shape) for name in names]
        biases = [self.checkpoint.read(f"{name}.bias", shape[0]) for name in names]
        weight = torch.cat(weights) if len(names) > 1 else weights[0]
        return self.precision.linear(weight, torch.cat(biases), bulk=bulk, gelu=gelu)

    def heads(self, name: str, which: str, count: int, *, bulk: bool = False) -> Rowwise:
        """Return the projection to `which` of "qkv", as [rows, len(which), heads, head width]."""
        project = self.linear(*(f"{name}.{part}_proj" for part in which), bulk=bulk)
        return ToHeads(project, len(which), count)

    def norm(self, name: str) -> Rowwise:
        gain, bias = self._gain_and_bias(name)
        return lambda rows: torch.layer_norm(rows, [self.width], gain, bias, EPSILON)

    def residual(self, name: str) -> Residual:
        if kernels := self.precision.kernels:
            return AddAndNorm(kernels, *self._gain_and_bias(name), EPSILON)
        norm = self.norm(name)
        return lambda output, rows: norm(output.add_(rows))

    def _gain_and_bias(self, name: str) -> tuple[Tensor, Tensor]:
        return self.tensor(f"{name}.weight", self.width), self.tensor(f"{name}.bias", self.width)

    def activated(self, name: str, *, shape: tuple[int, int], bulk: bool = False) -> Rowwise:
        """Return a linear layer with the model's activation after it."""
        if (activation := self.architecture.activation_function) == "gelu":
            return self.linear(name, shape=shape, bulk=bulk, gelu=True)
        from transformers.activations import ACT2FN  # It is slow to import, and seldom needed.

        if activation not in ACT2FN:
            raise UserError(f"The model's config.json names an unknown activation, {activation!r}.")
        linear, activate = self.linear(name, shape=shape, bulk=bulk), ACT2FN[activation]
        return lambda rows: activate(linear(rows))

    def logits(self) -> Rowwise:
        size, _ = shape = self.architecture.vocab_size, self.width
        biased = "final_logits_bias" in self.checkpoint.readers
        bias = self.tensor("final_logits_bias", 1, size)[0] if biased else torch.zeros(size)
        bias = pad_vocabulary(self.precision.place(bias))
        table = pad_vocabulary(self.tensor(name := self.checkpoint.table_name("lm_head"), *shape))
        layer = self.precision.linear(table, bias)
        cache = self.precision.cache
        self.tables[name] = layer if isinstance(layer, PackedLinear) else table.to(cache)
        return layer

    def table(self, role: str) -> Tensor | PackedLinear:
        """Return a table of embeddings. Tied ones share one copy, with the output layer too."""
        if (name := self.checkpoint.table_name(role)) not in self.tables:
            stored = self.tensor(name, self.architecture.vocab_size, self.width)
            self.tables[name] = stored.to(self.precision.cache)
        return self.tables[name]


@dataclass(frozen=True)
class ToHeads:
    project: Rowwise
    parts: int
    heads: int

    def __call__(self, rows: Tensor) -> Tensor:
        return self.project(rows).view(len(rows), self.parts, self.heads, -1)


class Embedding:
    def __init__(self, parts: CheckpointParts, stack: str) -> None:
        length = parts.architecture.max_position_embeddings + POSITION_OFFSET
        positions = parts.tensor(f"{stack}.embed_positions.weight", length, parts.width)
        self.positions = positions[POSITION_OFFSET:]
        self.tokens = parts.table(f"{stack}.embed_tokens")
        self.scale = parts.width**0.5 if parts.architecture.scale_embedding else 1.0
        self.norm = parts.norm(f"{stack}.layernorm_embedding")

    def __call__(self, tokens: Tensor, positions: Tensor, shifts: Tensor | None = None) -> Tensor:
        rows = self.tokens[tokens].to(self.positions.dtype)
        rows = rows if shifts is None else rows + shifts
        return self.norm(rows * self.scale + self.positions[positions])
