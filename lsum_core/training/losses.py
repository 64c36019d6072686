"""Examples to summed losses. The caller divides each by the whole update's count of its units."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from lsum_core.models.bart import pad
from lsum_core.objectives.example import Example

IGNORED = -100


def count_units(examples: Sequence[Example]) -> Tensor:
    """Target tokens and labelled sentences. Neither is 0, so that both can divide."""
    tokens = sum(len(example.target) for example in examples)
    sentences = sum(len(example.labels) for example in examples)
    return torch.tensor([tokens, sentences]).clamp(min=1)


def summed_losses(
    forward: Callable[[Tensor, Tensor], tuple[Tensor, Tensor | None]],
    config: Any,
    examples: Sequence[Example],
    device: torch.device,
    label_smoothing: float = 0.0,
) -> Tensor:
    """The abstractive loss summed over tokens, and the extractive loss summed over sentences."""
    # With no examples a rank still runs every layer, to keep in step, and its losses are 0.
    examples = examples or [Example([config.eos_token_id], [IGNORED])]
    source = pad([example.source for example in examples], config.pad_token_id).to(device)
    target = pad([example.target for example in examples], IGNORED).to(device)
    shifted = [[config.decoder_start_token_id, *example.target[:-1]] for example in examples]

    token_logits, label_logits = forward(source, pad(shifted, config.pad_token_id).to(device))
    abstractive = functional.cross_entropy(
        token_logits.flatten(0, 1).float(),
        target.flatten(),
        ignore_index=IGNORED,
        label_smoothing=label_smoothing,
        reduction="sum",
    )
    extractive = torch.zeros_like(abstractive)
    if label_logits is not None:
        labels = [label for example in examples for label in example.labels]
        extractive = functional.binary_cross_entropy_with_logits(
            label_logits[source == config.bos_token_id].float(),
            torch.tensor(labels, dtype=torch.float32, device=device),
            reduction="sum",
        )
    return torch.stack([abstractive, extractive])
