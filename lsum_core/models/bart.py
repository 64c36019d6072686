"""BART, with Yu et al.'s sentence classifier on its encoder where a stage asks for one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import BartForConditionalGeneration, GenerationConfig
from transformers.utils import logging

from lsum_core.decoding.settings import FRAME_TOKENS, OPENING_TOKENS, DecodingSettings
from lsum_core.errors import UserError
from lsum_core.models import costs
from lsum_core.models.checkpoint import Architecture
from lsum_core.models.learner import HEAD_FILE, Learner
from lsum_core.models.packed import Packed
from lsum_core.models.packed_network import PackedNetwork
from lsum_core.models.vocabulary import Tables, token_loss
from lsum_core.objectives.example import Example


def load_bart(folder: Path, **config: Any) -> BartForConditionalGeneration:
    logging.disable_progress_bar()
    try:
        loaded: Any = BartForConditionalGeneration.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True, **config
        )
    except (OSError, RuntimeError, SafetensorError) as error:
        raise UserError(f"Cannot load the weights in {folder}: {error}") from error
    bart, report = loaded
    if missing := sorted(report["missing_keys"]):
        raise UserError(f"{folder} lacks {len(missing)} of BART's weights, such as {missing[0]}.")
    return bart


def generation_config(
    bart: BartForConditionalGeneration, settings: DecodingSettings
) -> GenerationConfig:
    """The settings under which transformers' `generate` writes what lsum does."""
    assert settings.min_tokens is not None and settings.max_tokens is not None
    config = bart.config
    beam_search = {"length_penalty": settings.length_penalty, "early_stopping": True}
    return GenerationConfig(
        num_beams=settings.beams,
        do_sample=False,
        no_repeat_ngram_size=settings.no_repeat_ngram,
        min_length=settings.min_tokens + OPENING_TOKENS,
        max_length=settings.max_tokens + FRAME_TOKENS,
        decoder_start_token_id=config.decoder_start_token_id,
        bos_token_id=config.bos_token_id,
        eos_token_id=config.eos_token_id,
        pad_token_id=config.pad_token_id,
        # Without the forced <s>, BART loses its first word.
        forced_bos_token_id=config.bos_token_id,
        forced_eos_token_id=config.eos_token_id,
        **(beam_search if settings.beams > 1 else {}),
    )


class MultiLabelBart(Learner):
    architecture: Architecture

    def __init__(self, bart: BartForConditionalGeneration, *, extractive: bool) -> None:
        super().__init__()
        self.bart = bart
        self.network = PackedNetwork(bart)
        self.architecture = self.network.parts.architecture
        self.tables = Tables(bart)
        self.head = nn.Linear(bart.lm_head.in_features, 1) if extractive else None
        if self.head is not None:  # every rank and every rerun must draw the same
            nn.init.xavier_uniform_(self.head.weight, generator=torch.Generator().manual_seed(0))
            nn.init.zeros_(self.head.bias)

    def forward(
        self, source: Packed, summary: Packed, targets: Tensor, label_smoothing: float
    ) -> tuple[Tensor, Tensor | None]:
        source_rows, summary_rows, table = self.tables(source.tokens, summary.tokens)
        encoded = self.network.encode(source, source_rows)
        decoded = self.network.decode(summary, summary_rows, source, encoded)
        loss = token_loss(decoded, table, self.bart.final_logits_bias, targets, label_smoothing)
        return loss, None if self.head is None else self.head(encoded).squeeze(1)

    def flops(self, example: Example) -> int:
        return costs.flops(self.architecture, example)

    def activations(self) -> int:
        return costs.activations(self.architecture, recompute=self.network.recompute)

    def recompute(self) -> None:
        self.network.recompute = True

    @torch.no_grad()
    def load_weights(self, weights: Mapping[str, Tensor]) -> None:
        """Take another stage's weights. Either side may lack the head."""
        for name, parameter in self.named_parameters():
            if name.startswith("bart.") or name in weights:
                parameter.copy_(weights[name])

    def save(self, folder: Path) -> None:
        self.bart.save_pretrained(folder)
        if self.head is not None:
            save_file(self.head.state_dict(), folder / HEAD_FILE)


def load_for_training(
    folder: Path, vocabulary: int, *, extractive: bool, **dropouts: float
) -> MultiLabelBart:
    bart = load_bart(folder, **dropouts)
    if (rows := bart.config.vocab_size) < vocabulary:  # bart-large-cnn has no row for <mask>
        bart.resize_token_embeddings(vocabulary, mean_resizing=False)
        with torch.no_grad():  # the mean, since every rank and every rerun must agree
            for table in (bart.model.shared.weight, bart.lm_head.weight):
                table[rows:] = table[:rows].mean(0)
    model = MultiLabelBart(bart, extractive=extractive)
    if model.head is not None and (folder / HEAD_FILE).is_file():
        model.head.load_state_dict(load_file(folder / HEAD_FILE))
    return model
