"""Micro-batches and their summed losses, which the caller divides by the update's counts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lsum_core.models.controls import no_conditioning
from lsum_core.models.example import Example
from lsum_core.models.packed import Packed
from lsum_core.models.settings import TokenSpace


def count_units(examples: Sequence[Example]) -> Tensor:
    """Count target tokens and labelled sentences. Each count is at least 1, to divide by."""
    tokens = sum(len(example.target) for example in examples)
    sentences = sum(len(example.labels) for example in examples)
    return torch.tensor([tokens, sentences]).clamp(min=1)


@dataclass(frozen=True)
class MicroBatch:
    source: Packed
    summary: Packed  # the decoder's input
    targets: Tensor  # [summary rows]
    markers: Tensor  # the source's rows that have a label
    labels: Tensor
    idle: bool

    @classmethod
    def of(cls, examples: Sequence[Example], architecture: TokenSpace) -> Self:
        """Pack examples. With none, a rank still runs every layer to keep in step, for no loss."""
        idle, end = not examples, architecture.eos_token_id
        examples = examples or [Example([end], [end])]
        source = Packed.of([example.source for example in examples])
        start = architecture.decoder_start_token_id
        summary = Packed.of([[start, *example.target[:-1]] for example in examples])
        conditioning = [
            no_conditioning(len(each.target)) if each.conditioning is None else each.conditioning
            for each in examples
        ]
        summary = replace(summary, conditioning=torch.from_numpy(np.concatenate(conditioning)))
        targets = torch.tensor([token for example in examples for token in example.target])
        labels = torch.tensor([label for example in examples for label in example.labels]).float()
        bos = architecture.bos_token_id
        # A sentence that is only rewritten has an <s> too, and no label.
        is_labelled = np.repeat([bool(example.labels) for example in examples], source.lengths)
        markers = torch.from_numpy(np.flatnonzero(is_labelled & (source.tokens.numpy() == bos)))
        return cls(source, summary, targets, markers, labels, idle)

    @property
    def tokens(self) -> int:
        return len(self.source.tokens) + len(self.targets)


def summed_losses(
    model: Callable[..., tuple[Tensor, Tensor | None]],
    batch: MicroBatch,
    device: torch.device,
    label_smoothing: float = 0.0,
    on_logits: Callable[[Tensor], None] = lambda _: None,
) -> Tensor:
    """Return the abstractive loss summed over tokens, and the extractive one over sentences.

    `on_logits` is given the logits of the labelled sentences, if the model has any.
    """
    source, summary = batch.source.to(device), batch.summary.to(device)
    targets, markers, labels = (t.to(device) for t in (batch.targets, batch.markers, batch.labels))
    abstractive, label_logits = model(source, summary, targets, label_smoothing)
    extractive = torch.zeros_like(abstractive)
    if label_logits is not None:
        on_logits(logits := label_logits[markers].float())
        extractive = functional.binary_cross_entropy_with_logits(logits, labels, reduction="sum")
    return torch.stack([abstractive, extractive]) * (not batch.idle)
