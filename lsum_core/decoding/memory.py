"""How many documents a GPU decodes at once, worked out before the model is loaded."""

from lsum_core.decoding.beam_search import Request
from lsum_core.decoding.padded import PaddedBatch
from lsum_core.models.bart.checkpoint import Architecture
from lsum_core.models.folder import ModelFolder
from lsum_core.models.settings import EngineSettings

GIB = 2**30
CACHE_SHARE = 0.5  # The rest of what the weights leave is for activations, logits and graphs.


def fitted_to_gpu(
    settings: EngineSettings, folder: ModelFolder, memory: float, *, has_bf16: bool
) -> dict[str, float]:
    """Return the `cache_gib` and the `max_batch` that so many bytes of a GPU allow.

    The batch is of the longest sources, decoded with the model's own settings. The user's
    `max_batch` is kept only as far as it fits.
    """
    shape = folder.settings(Architecture)
    in_bf16 = settings.precision == "bf16" or (settings.precision == "auto" and has_bf16)
    number_bytes = 2 if in_bf16 else 4
    left = max(memory - number_bytes * _weights(shape), 1)
    cache_gib = settings.cache_gib or CACHE_SHARE * left / GIB
    # A token has a key and a value in each layer of the decoder.
    tokens = cache_gib * GIB // (2 * shape.decoder_layers * shape.d_model * number_bytes)

    longest = Request(range(folder.card.input.max_tokens), folder.decoding().with_guard_beams())
    sizes = range(1, settings.batch_on(gpu=True) + 1)
    fitting = [size for size in sizes if PaddedBatch.tokens_needed([longest] * size) <= tokens]
    return {"cache_gib": cache_gib, "max_batch": max(fitting, default=1)}


def _weights(shape: Architecture) -> int:
    """Return the count of the numbers in the matrices, with the table as input and as output."""
    width = shape.d_model
    encoder = shape.encoder_layers * (4 * width + 2 * shape.encoder_ffn_dim)
    decoder = shape.decoder_layers * (8 * width + 2 * shape.decoder_ffn_dim)
    return width * (encoder + decoder + 2 * shape.vocab_size)
