"""What training costs in arithmetic and in memory, from the model's shape."""

from lsum_core.models.bart.checkpoint import Architecture
from lsum_core.models.example import Example

CPU_MICRO_BATCH = 2048  # the longest pair. On a CPU, more tokens at once are no faster
USABLE = 0.8  # of a GPU's memory; the rest is for the loss, buffers and fragmentation


def flops(shape: Architecture, example: Example) -> int:
    """Of the matmuls in one forward and backward pass, with no padding and no recomputation."""
    source, target, width = len(example.source), len(example.target), shape.d_model
    encoder = source * (4 * width + 2 * shape.encoder_ffn_dim + 2 * source)
    decoder = target * (6 * width + 2 * shape.decoder_ffn_dim + target)  # causal: half a square
    across = source * (2 * width + 2 * target)
    layers = shape.encoder_layers * encoder + shape.decoder_layers * (decoder + across)
    return 6 * width * (layers + target * shape.vocab_size)


def activations(shape: Architecture, *, recompute: bool) -> int:
    """At most this many numbers wait for the backward pass, for each source or target token."""
    width, layers = shape.d_model, max(shape.encoder_layers, shape.decoder_layers)
    layer = 15 * width + 2 * max(shape.encoder_ffn_dim, shape.decoder_ffn_dim)
    return layer + width * (layers + 3) if recompute else layer * layers + 3 * width


def state_bytes(parameters: int, zero_stage: int, ranks: int, *, offload: bool) -> int:
    """A rank's weights, gradients, and master weights with Adam's moments, at their most."""
    weights = 4  # even ZeRO 3 keeps a model of this size gathered during a pass
    gradients = 4 / ranks if zero_stage >= 2 else 4
    optimizer = 0 if offload else 12 / ranks if zero_stage >= 1 else 12
    return int(parameters * (weights + gradients + optimizer))


def tokens_that_fit(memory: int, states: int, bytes_a_token: int) -> int:
    return max(1, int(USABLE * memory - states) // bytes_a_token)
