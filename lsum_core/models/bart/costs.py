"""What training costs in arithmetic and in memory, from the model's shape."""

from lsum_core.models.bart.checkpoint import Architecture
from lsum_core.models.example import Example

CPU_MICRO_BATCH = 2048  # tokens, as in the longest pair. On a CPU, more at once are no faster.
USABLE = 0.8  # the share of a GPU's memory left by the loss, buffers and fragmentation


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


def state_bytes(parameters: int, zero_stage: int, ranks: int, *, offload: bool) -> int:
    """Return the peak bytes of a rank's weights, gradients, master weights and Adam moments."""
    weights = 4  # Even ZeRO 3 keeps a model of this size gathered during a pass.
    gradients = 4 / ranks if zero_stage >= 2 else 4
    optimizer = 0 if offload else 12 / ranks if zero_stage >= 1 else 12
    return int(parameters * (weights + gradients + optimizer))


def tokens_that_fit(memory: int, states: int, bytes_a_token: int) -> int:
    return max(1, int(USABLE * memory - states) // bytes_a_token)
