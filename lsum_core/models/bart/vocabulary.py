"""The two ends of a training pass: the embedding lookup, and the loss on the next token.

Both touch a table of 50,000 rows, whose logits and gradients are the largest tensors of the pass.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from lsum_core.models.gpu_kernels import pad_vocabulary

CHUNK_ROWS = {"cpu": 512, "cuda": 4096}  # rows of logits: enough for products at full speed
SOFTMAX_ROWS = {"cpu": 16, "cuda": 4096}  # So few stay in a CPU's cache through all their passes.


class Tables(nn.Module):
    """Holds BART's tables as its own parameters, so that ZeRO 3 gathers them for `forward`."""

    def __init__(self, bart: Any) -> None:
        super().__init__()
        self.source = bart.model.encoder.embed_tokens.weight
        self.summary = bart.model.decoder.embed_tokens.weight
        self.output = bart.lm_head.weight

    def forward(self, source: Tensor, summary: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the source's embeddings, the summary's, and the output table for `token_loss`."""
        if self.source is self.summary is self.output:
            rows, output = _TiedLookup.apply(self.output, torch.cat([source, summary]))
            return *rows.split([len(source), len(summary)]), output
        source_rows = functional.embedding(source, self.source)
        return source_rows, functional.embedding(summary, self.summary), self.output[:]


class _TiedLookup(torch.autograd.Function):
    """A lookup that adds its gradient into the loss's, where autograd would allocate two more."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(tokens)
        return functional.embedding(tokens, table), table[:]

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        grad_rows, grad_table = gradients
        tokens, inverse = ctx.saved_tensors[0].unique(return_inverse=True)
        sums = grad_table[tokens].float().index_add_(0, inverse, grad_rows.float())
        return grad_table.index_copy_(0, tokens, sums.to(grad_table.dtype)), None


def token_loss(
    rows: Tensor, table: Tensor, bias: Tensor, targets: Tensor, smoothing: float
) -> Tensor:
    """Return the cross-entropy in fp32, summed over the rows."""
    needs_grad = torch.is_grad_enabled()
    return _ChunkedLoss.apply(rows, table, bias.to(rows.dtype), targets, smoothing, needs_grad)


class _ChunkedLoss(torch.autograd.Function):
    """Cross-entropy that turns each chunk's logits into gradients during the forward pass."""

    @staticmethod
    def forward(
        ctx: Any,
        rows: Tensor,
        table: Tensor,
        bias: Tensor,
        targets: Tensor,
        smoothing: float,
        needs_grad: bool,
    ) -> Tensor:
        # Padded tokens get no probability. Their rows of the table are 0, so they add nothing to
        # the gradient of `rows`.
        vocabulary = len(table)
        table, bias = pad_vocabulary(table), pad_vocabulary(bias.flatten(), -torch.inf)
        loss = rows.new_zeros((), dtype=torch.float32)
        if needs_grad:
            grad_rows, grad_table = torch.empty_like(rows), torch.empty_like(table)
            ctx.gradients = grad_rows, grad_table[:vocabulary]
        chunks = -(-len(rows) // CHUNK_ROWS[rows.device.type])
        buffer = rows.new_empty(-(-len(rows) // chunks), len(table))
        for first in range(0, len(rows), len(buffer)):
            chunk = slice(first, first + len(buffer))
            wanted = targets[chunk, None]
            logits = torch.addmm(bias, rows[chunk], table.T, out=buffer[: len(wanted)])
            rows_at_once = SOFTMAX_ROWS[rows.device.type]
            for own in zip(logits.split(rows_at_once), wanted.split(rows_at_once), strict=True):
                loss += _cross_entropy(*own, vocabulary, smoothing, needs_grad=needs_grad)
            if needs_grad:
                torch.mm(logits, table, out=grad_rows[chunk])
                grad_table.addmm_(logits.T, rows[chunk], beta=min(first, 1))
        return loss

    @staticmethod
    def backward(ctx: Any, *scale: Tensor) -> tuple[Tensor | None, ...]:
        grad_rows, grad_table = ctx.gradients
        del ctx.gradients
        return grad_rows.mul_(*scale), grad_table.mul_(*scale), None, None, None, None


def _cross_entropy(
    logits: Tensor, wanted: Tensor, vocabulary: int, smoothing: float, *, needs_grad: bool
) -> Tensor:
    """Return the summed loss. If their gradient is needed, it takes the place of the logits."""
    scores = logits.float()
    torch.log_softmax(scores, 1, out=scores)
    loss = (smoothing - 1) * scores.gather(1, wanted).sum()
    loss -= smoothing * scores[:, :vocabulary].mean(1).sum()
    if needs_grad:  # The logits' gradient is their softmax less the smoothed target.
        scores.exp_().sub_(smoothing / vocabulary)
        logits.copy_(scores.scatter_add_(1, wanted, scores.new_full(wanted.shape, smoothing - 1)))
    return loss
