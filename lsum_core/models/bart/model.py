"""BART for training, with Yu et al.'s sentence classifier and the controls as options."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import BartForConditionalGeneration

from lsum_core.models.bart import costs
from lsum_core.models.bart.checkpoint import CONTROLS_FILE, INPUT_GAIN, OUTPUT_GAIN, Architecture
from lsum_core.models.bart.packed_network import PackedNetwork
from lsum_core.models.bart.planner import sentence_means
from lsum_core.models.bart.vocabulary import Tables, token_loss
from lsum_core.models.controls import CONDITIONING_WIDTH
from lsum_core.models.example import Example
from lsum_core.models.folder import loading_weights
from lsum_core.models.packed import Packed
from lsum_core.models.pretrained import load_pretrained
from lsum_core.models.trainable import HEAD_FILE, TrainableModel


class MultiLabelBart(TrainableModel):
    architecture: Architecture
    optional = ("head.", "controls.")

    def __init__(
        self,
        bart: BartForConditionalGeneration,
        *,
        extractive: bool,
        controls: bool = False,
        pools: bool = True,
    ) -> None:
        super().__init__()
        self.bart = bart
        self.network = PackedNetwork(bart)
        self.architecture = self.network.parts.architecture
        self.tables = Tables(bart)
        self.head = nn.Linear(bart.lm_head.in_features, 1) if extractive else None
        self.pools = pools
        if self.head is not None:  # Random weights would drown what a short stage teaches it.
            nn.init.zeros_(self.head.weight)
            nn.init.zeros_(self.head.bias)
        self.controls = None
        if controls:
            self.controls = nn.Linear(CONDITIONING_WIDTH, 2 * bart.lm_head.in_features, bias=False)
            nn.init.zeros_(self.controls.weight)

    def forward(
        self, source: Packed, summary: Packed, targets: Tensor, label_smoothing: float
    ) -> tuple[Tensor, Tensor | None]:
        source_rows, summary_rows, table = self.tables(source.tokens, summary.tokens)
        encoded = self.network.encode(source, source_rows)
        if self.controls is None or summary.conditioning is None:
            decoded = self.network.decode(summary, summary_rows, source, encoded)
        else:
            shifts = self.controls(summary.conditioning.to(summary_rows.dtype))
            before, after = shifts.chunk(2, dim=1)
            summary_rows = summary_rows.add(before, alpha=INPUT_GAIN)
            decoded = self.network.decode(summary, summary_rows, source, encoded)
            decoded = decoded.add(after, alpha=OUTPUT_GAIN)
        loss = token_loss(decoded, table, self.bart.final_logits_bias, targets, label_smoothing)
        if self.head is None:
            return loss, None
        logits = self.head(encoded).squeeze(1)
        return loss, sentence_means(
            logits, source.tokens, self.architecture
        ) if self.pools else logits

    def flops(self, example: Example) -> int:
        return costs.flops(self.architecture, example)

    def activations(self) -> int:
        return costs.activations(self.architecture, recompute=self.network.recompute)

    def enable_recomputation(self) -> None:
        self.network.recompute = True

    def save(self, folder: Path) -> None:
        self.bart.save_pretrained(folder)
        for file, addition in self.additions().items():
            save_file(addition.state_dict(), folder / file)

    def additions(self) -> dict[str, nn.Module]:
        """Return the added modules by file. Each has its own, so transformers finds plain BART."""
        both = {HEAD_FILE: self.head, CONTROLS_FILE: self.controls}
        return {file: module for file, module in both.items() if module is not None}


def load_for_training(
    folder: Path,
    vocabulary: int,
    *,
    extractive: bool,
    controls: bool = False,
    pools: bool = True,
    **dropouts: float,
) -> MultiLabelBart:
    bart = load_pretrained(BartForConditionalGeneration, folder, **dropouts)
    if (rows := bart.config.vocab_size) < vocabulary:  # bart-large-cnn has no row for <mask>.
        bart.resize_token_embeddings(vocabulary, mean_resizing=False)
        with torch.no_grad():  # New rows get the mean, since every rank and rerun must agree.
            for table in (bart.model.shared.weight, bart.lm_head.weight):
                table[rows:] = table[:rows].mean(0)
    model = MultiLabelBart(bart, extractive=extractive, controls=controls, pools=pools)
    for file, addition in model.additions().items():
        if (folder / file).is_file():
            with loading_weights(folder):
                addition.load_state_dict(load_file(folder / file))
    return model
