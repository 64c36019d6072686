"""Cross-attention to a source whose keys and values are quantised to bytes.

A CPU's matmul kernels are slow on the few rows of one request's beams. But each of attention's two
products is a weighted sum of a table's rows, which is what an embedding bag computes.
"""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional

TILE = 64  # keys in a row of their table: as many sums as the kernel holds in registers


class ByteAttention:
    def __init__(self, keys_values: Tensor) -> None:
        """Quantise one layer's [2, heads, tokens, head width], with a scale for each table row."""
        keys, values = keys_values.float()
        _, self.tokens, width = keys.shape
        keys = functional.pad(keys * width**-0.5, (0, 0, 0, -self.tokens % TILE), mode="replicate")
        self.tiles = keys.shape[1] // TILE
        pack = torch.ops.quantized.embedding_bag_byte_prepack
        self.keys = pack(keys.view(-1, TILE, width).mT.reshape(-1, TILE))
        self.values = pack(values.flatten(0, 1))

    def __call__(self, queries: Tensor) -> Tensor:
        """Return the attention's output in fp32. It and `queries` are [1, heads, beams, width]."""
        for_each_tile = queries.unsqueeze(3).expand(-1, -1, -1, self.tiles, -1).contiguous()
        scores = _weighted_sums(self.keys, for_each_tile.flatten(3), queries.shape[-1])
        return _weighted_sums(self.values, scores[..., : self.tokens].softmax(-1), self.tokens)


def _weighted_sums(table: Tensor, weights: Tensor, size: int) -> Tensor:
    """Sum every `size` rows of `table` by `weights`, which is [1, heads, beams, a head's rows]."""
    sums = torch.ops.quantized.embedding_bag_byte_rowwise_offsets.default(
        table, *_bags(weights.shape, size), per_sample_weights=weights.view(-1)
    )
    return sums.view(*weights.shape[:-1], -1)


@lru_cache(maxsize=64)
def _bags(shape: torch.Size, size: int) -> tuple[Tensor, Tensor]:
    _, heads, _, rows = shape
    indices = torch.arange(heads * rows, dtype=torch.int32).view(heads, 1, rows).expand(shape)
    return indices.flatten(), torch.arange(0, shape.numel(), size, dtype=torch.int32)
