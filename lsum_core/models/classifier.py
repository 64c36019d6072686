"""Any sequence-classification model of transformers, for training as a verifier."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from lsum_core.models.example import Example
from lsum_core.models.gpu_kernels import disable_cudnn_attention
from lsum_core.models.packed import Packed
from lsum_core.models.settings import TokenSpace
from lsum_core.models.trainable import TrainableModel

GROUP = 8  # This many examples of like length are padded together.


class Classifier(TrainableModel):
    """An example's source is a pair of texts, and its target is the number of one label."""

    def __init__(self, model: Any, tokenizer: Any, classes: Sequence[int]) -> None:
        """`classes` has the model's own class for each label."""
        super().__init__()
        disable_cudnn_attention()
        self.model, self.classes = model, list(classes)
        self.separator, self.padding = tokenizer.sep_token_id, tokenizer.pad_token_id
        self.architecture = TokenSpace(
            vocab_size=model.config.vocab_size,
            eos_token_id=self.separator,
            decoder_start_token_id=self.separator,
        )
        self._weights = model.num_parameters(exclude_embeddings=True)

    def forward(
        self, source: Packed, summary: Packed, targets: Tensor, label_smoothing: float
    ) -> tuple[Tensor, None]:
        pairs = source.tokens.split(source.lengths)
        by_length = torch.tensor(source.lengths).argsort(stable=True)
        logits = [self._logits([pairs[n] for n in group]) for group in by_length.split(GROUP)]
        # An idle rank's dummy target is a token, and may be no label.
        labels = targets[by_length].clamp(max=len(self.classes) - 1)
        classes = torch.tensor(self.classes, device=self.device)[labels]
        loss = functional.cross_entropy(
            torch.cat(logits).float(), classes, reduction="sum", label_smoothing=label_smoothing
        )
        return loss, None

    def _logits(self, pairs: list[Tensor]) -> Tensor:
        tokens = pad_sequence(pairs, batch_first=True, padding_value=self.padding)
        inputs = {"input_ids": tokens, "attention_mask": (tokens != self.padding).long()}
        if getattr(self.model.config, "type_vocab_size", 0) > 1:  # BERT marks the second text.
            is_separator = (tokens == self.separator).long()
            inputs["token_type_ids"] = (is_separator.cumsum(1) - is_separator).clamp(max=1)
        return self.model(**inputs).logits

    def flops(self, example: Example) -> int:
        return 6 * self._weights * len(example.source)

    def activations(self) -> int:
        # A Transformer layer has 12 weights for each square of its width, and keeps about 40 rows.
        return 40 * self._weights // (12 * self.model.config.hidden_size)

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
