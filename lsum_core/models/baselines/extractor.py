"""BertSumExt (Liu and Lapata 2019): BERT, Transformer layers between sentences, and a sigmoid."""

import math
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import BertModel

from lsum_core.errors import UserError
from lsum_core.models.baselines.settings import ExtractorSettings
from lsum_core.models.example import Example
from lsum_core.models.folder import loading_weights
from lsum_core.models.gpu_kernels import disable_cudnn_attention
from lsum_core.models.packed import Packed
from lsum_core.models.pretrained import load_pretrained
from lsum_core.models.settings import TokenSpace
from lsum_core.models.trainable import HEAD_FILE, TrainableModel
from lsum_core.text.wordpieces import WordPieces


class Extractor(TrainableModel):
    def __init__(
        self, bert: Any, settings: ExtractorSettings, tokenizer: WordPieces, dropout: float
    ) -> None:
        super().__init__()
        disable_cudnn_attention()
        self.bert, self.settings = bert, settings
        self.architecture = TokenSpace(
            vocab_size=bert.config.vocab_size,
            bos_token_id=tokenizer.bos,
            eos_token_id=tokenizer.eos,
            decoder_start_token_id=tokenizer.eos,
        )
        self.head = _BetweenSentences(bert.config.hidden_size, settings, dropout)

    def forward(
        self, source: Packed, summary: Packed, targets: Tensor, label_smoothing: float
    ) -> tuple[Tensor, Tensor]:
        logits = torch.cat([self.logits(tokens) for tokens in source.tokens.split(source.lengths)])
        return logits.new_zeros((), dtype=torch.float32), logits

    def logits(self, tokens: Tensor) -> Tensor:
        """Return a logit for each token of one document. Only those at a [CLS] mean anything."""
        assert self.architecture.bos_token_id is not None
        is_marker = tokens == self.architecture.bos_token_id
        segments = (is_marker.cumsum(0) - 1) % 2  # odd and even sentences
        rows = self.bert(tokens[None], token_type_ids=segments[None]).last_hidden_state[0]
        is_marker[0] = True  # An idle rank has no sentence, and must still run every layer.
        return rows.new_zeros(len(tokens)).masked_scatter(is_marker, self.head(rows[is_marker]))

    def flops(self, example: Example) -> int:
        config, source = self.bert.config, len(example.source)
        layer = source * (4 * config.hidden_size + 2 * config.intermediate_size + 2 * source)
        return 6 * config.hidden_size * config.num_hidden_layers * layer

    def activations(self) -> int:
        config = self.bert.config
        attention = 3 * config.num_attention_heads * config.max_position_embeddings
        layer = 12 * config.hidden_size + 2 * config.intermediate_size + attention
        return layer * config.num_hidden_layers

    def save(self, folder: Path) -> None:
        self.bert.config.extractor = self.settings.model_dump()
        self.bert.save_pretrained(folder)
        save_file(self.head.state_dict(), folder / HEAD_FILE)


class _BetweenSentences(nn.Module):
    def __init__(self, width: int, settings: ExtractorSettings, dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, settings.heads, settings.inner, dropout, "gelu", norm_first=True
            )
            for _ in range(settings.layers)
        )
        self.norm, self.classifier = nn.LayerNorm(width), nn.Linear(width, 1)

    def forward(self, rows: Tensor) -> Tensor:
        """Return a logit for each sentence, given their vectors as [sentences, width]."""
        rows = rows + _sinusoids(*rows.shape).to(rows)
        for layer in self.layers:
            rows = layer(rows)
        return self.classifier(self.norm(rows)).squeeze(1)


def _sinusoids(count: int, width: int) -> Tensor:
    rates = torch.exp(torch.arange(0, width, 2) * -math.log(10_000) / width)
    angles = torch.arange(count)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], 2).flatten(1)[:, :width]


def load_extractor(
    folder: Path,
    settings: ExtractorSettings,
    tokenizer: WordPieces,
    dropout: float = 0.0,
    attention_dropout: float = 0.0,
) -> Extractor:
    """Load a BERT checkpoint, and its sentence head too if it is an extractor of this shape."""
    rates = {"hidden_dropout_prob": dropout, "attention_probs_dropout_prob": attention_dropout}
    bert = load_pretrained(BertModel, folder, add_pooling_layer=False, **rates)
    if bert.config.hidden_size % settings.heads:
        raise UserError(f"extractor.heads must divide BERT's width, {bert.config.hidden_size}.")
    model = Extractor(bert, settings, tokenizer, dropout)
    if getattr(bert.config, "extractor", None) == settings.model_dump():
        with loading_weights(folder):
            model.head.load_state_dict(load_file(folder / HEAD_FILE))
    return model
