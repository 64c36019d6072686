"""What a checkpoint's `config.json` says of its family, its window and its size."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from lsum_core.models.settings import DEFAULT_WINDOW

ENCODER_DECODER, DECODER_ONLY = "encoder-decoder", "decoder-only"
MOST_WRITTEN = 2048  # A decoder-only model keeps at most this many of its positions for writing.
WHOLE_PAPER = 4096  # A model that reads this many tokens is given a whole paper.

Config = Mapping[str, Any]


class Positions(NamedTuple):
    read: int
    written: int


def family_of(config: Config) -> str | None:
    """Return the family of a model that writes text, or None for any other."""
    names = " ".join(map(str, config.get("architectures") or ()))
    if config.get("is_encoder_decoder"):
        return ENCODER_DECODER
    writes = any(end in names for end in ("CausalLM", "LMHeadModel", "ConditionalGeneration"))
    return DECODER_ONLY if writes else None


def positions_of(config: Config) -> Positions:
    own = config.get("text_config") or config
    table = own.get("max_position_embeddings")
    if config.get("model_type") != "bart" and family_of(config) == DECODER_ONLY:
        shared = table or own.get("n_positions") or 2 * DEFAULT_WINDOW
        written = min(shared // 2, MOST_WRITTEN)
        return Positions(shared - written, written)
    # T5 has no table of positions, and reads on beyond the length that it was pretrained at.
    both = table or max(own.get("n_positions", 0), DEFAULT_WINDOW)
    sides = (own.get(f"max_{side}_position_embeddings", both) for side in ("encoder", "decoder"))
    return Positions(*sides)


def window_of(config: Config) -> dict[str, Any]:
    """Return the `input` settings that use all of a model's window."""
    most = positions_of(config).read
    return {"max_tokens": most, "select": "all" if most >= WHOLE_PAPER else "abstract"}


def routes_by_input(config: Config) -> bool:
    """Return whether its input decides which modules run, as with experts or sparse attention."""
    own = config.get("text_config") or config
    has_experts = any("experts" in key and value for key, value in own.items())
    return has_experts or own.get("attention_type") == "block_sparse"


def unsupported(config: Config) -> str | None:
    """Return why transformers cannot run such a model on text for lsum, with the remedy."""
    from transformers.models.auto import modeling_auto as auto  # This imports PyTorch.

    known = (
        auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES
        if family_of(config) == ENCODER_DECODER
        else auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    )
    if (name := config.get("model_type")) not in known:
        return (
            f"is a {name!r} model, which this release of transformers cannot run from text to "
            "text. Choose another model, or serve it elsewhere and use --endpoint."
        )
    if config.get("quantization_config"):
        return "is quantised. Name its unquantised original, or serve it and use --endpoint."
    return None
