"""Cross-entropy over the vocabulary, a few rows at a time.

A long summary's logits are larger than all of its activations. So each chunk's are made, turned
into gradients and dropped within the forward pass, and the backward pass only scales the result.
"""

from typing import Any

import torch
from torch import Tensor, nn

CHUNK_ROWS = {"cpu": 256, "cuda": 4096}  # enough for the products to run at full speed


class TokenLoss(nn.Module):
    """It holds the output table as its own parameter, so that ZeRO 3 gathers it."""

    def __init__(self, table: nn.Parameter) -> None:
        super().__init__()
        self.table = table

    def forward(self, rows: Tensor, bias: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        """Summed over the rows, in fp32."""
        learning = torch.is_grad_enabled()
        return _Chunked.apply(rows, self.table, bias.to(rows.dtype), targets, smoothing, learning)


class _Chunked(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        rows: Tensor,
        table: Tensor,
        bias: Tensor,
        targets: Tensor,
        smoothing: float,
        learning: bool,
    ) -> Tensor:
        loss = rows.new_zeros((), dtype=torch.float32)
        if learning:
            ctx.gradients = of_rows, of_table = torch.empty_like(rows), torch.empty_like(table)
        chunks = -(-len(rows) // CHUNK_ROWS[rows.device.type])
        for number in range(chunks):
            chunk = slice(len(rows) * number // chunks, len(rows) * (number + 1) // chunks)
            wanted = targets[chunk, None]
            scores = torch.addmm(bias, rows[chunk], table.T).log_softmax(1, dtype=torch.float32)
            loss -= (1 - smoothing) * scores.gather(1, wanted).sum()
            if smoothing:
                loss -= smoothing * scores.mean(1).sum()
            if learning:  # the gradient of the logits is the softmax less the smoothed target
                scores.exp_().sub_(smoothing / len(table))
                scores.scatter_add_(1, wanted, scores.new_full(wanted.shape, smoothing - 1))
                of_logits = scores.to(rows.dtype)
                torch.mm(of_logits, table, out=of_rows[chunk])
                of_table.addmm_(of_logits.T, rows[chunk], beta=min(number, 1))
                del of_logits
            del scores
        return loss

    @staticmethod
    def backward(ctx: Any, *scale: Tensor) -> tuple[Tensor | None, ...]:
        of_rows, of_table = ctx.gradients
        del ctx.gradients  # so that autograd may add to them in place
        return of_rows.mul_(*scale), of_table.mul_(*scale), None, None, None, None
