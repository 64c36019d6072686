"""Rows of tokens as the padded arguments of a transformers model, in training and in decoding."""

import inspect
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence


def padded(rows: Sequence[Tensor], side: Literal["left", "right"] = "right") -> dict[str, Tensor]:
    """Return `input_ids` and `attention_mask`, both [rows, longest]. The mask hides the padding."""
    ones = [torch.ones_like(row) for row in rows]
    ids, mask = (pad_sequence(list(each), True, padding_side=side) for each in (rows, ones))
    return {"input_ids": ids, "attention_mask": mask}


def encoder_inputs(model: Any, rows: Sequence[Tensor]) -> dict[str, Tensor]:
    inputs = padded(rows)
    # LED attends within a window. As its paper does for summaries, the first token attends to all.
    if takes(model, "global_attention_mask"):
        # It would pad to that window itself, by a call that under ZeRO 3 all ranks must make.
        missing = -inputs["input_ids"].shape[1] % int(np.max(model.config.attention_window))
        inputs = {name: functional.pad(tensor, (0, missing)) for name, tensor in inputs.items()}
        inputs["global_attention_mask"] = torch.zeros_like(inputs["input_ids"])
        inputs["global_attention_mask"][:, 0] = 1
    return inputs


def takes(model: Any, argument: str) -> bool:
    return argument in inspect.signature(type(model).forward).parameters
