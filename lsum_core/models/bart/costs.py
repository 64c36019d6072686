"""What training costs in arithmetic and in memory, from the model's shape."""

from lsum_core.models.bart.checkpoint import Architecture
from lsum_core.models.example import Example


def flops(shape: Architecture, example: Example) -> int:
    """Return the matmul FLOPs of a forward and backward pass, without padding or recomputation."""
    source, target, width = len(example.source), len(example.target), shape.d_model
    encoder = source * (4 * width + 2 * shape.encoder_ffn_dim + 2 * source)
    decoder = target * (6 * width + 2 * shape.decoder_ffn_dim + target)  # causal: half a square
    across = source * (2 * width + 2 * target)
    layers = shape.encoder_layers * encoder + shape.decoder_layers * (decoder + across)
    return 6 * width * (layers + target * shape.vocab_size)


def activations(shape: Architecture, *, recompute: bool) -> int:
    """Return the most numbers that are saved for the backward pass, per source or target token."""
    width, layers = shape.d_model, max(shape.encoder_layers, shape.decoder_layers)
    layer = 15 * width + 2 * max(shape.encoder_ffn_dim, shape.decoder_ffn_dim)
    return layer + width * (layers + 3) if recompute else layer * layers + 3 * width
