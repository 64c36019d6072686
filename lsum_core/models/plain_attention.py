"""Attention for bf16 on a CPU, where PyTorch's fused kernel takes twice as long as two products."""

from typing import Any

import torch
from torch import Tensor


class PlainAttention(torch.autograd.Function):
    """Attention over [1, heads, tokens, head width]. Each pass reuses one tensor of scores."""

    @staticmethod
    def forward(ctx: Any, queries: Tensor, keys: Tensor, values: Tensor, causal: bool) -> Tensor:
        weights = (queries * queries.shape[-1] ** -0.5) @ keys.mT
        if causal:
            weights += weights.new_full(weights.shape[-2:], -torch.inf).triu_(1)
        torch.softmax(weights, -1, out=weights)
        ctx.save_for_backward(queries, keys, values, weights)
        return weights @ values

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        [d_result], (queries, keys, values, weights) = gradients, ctx.saved_tensors
        d_scores = (d_result * queries.shape[-1] ** -0.5) @ values.mT
        torch._softmax_backward_data(d_scores, weights, -1, weights.dtype, grad_input=d_scores)
        return d_scores @ keys, d_scores.mT @ queries, weights.mT @ d_result, None
