"""Any transformers model: loading its checkpoint, and the settings for its `generate`."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from transformers import GenerationConfig
from transformers.utils import logging

from lsum_core.errors import UserError
from lsum_core.models.folder import loading_weights
from lsum_core.models.settings import DecodingSettings, TokenSpace


def load_pretrained(model_class: Any, folder: Path, **config: Any) -> Any:
    """Load a model, by default in fp32. Refuse a missing weight, which would be drawn at random."""
    with loading_weights(folder), ExitStack() as undo:
        undo.callback(logging.set_verbosity, logging.get_verbosity())
        if logging.is_progress_bar_enabled():
            undo.callback(logging.enable_progress_bar)
        logging.disable_progress_bar()
        logging.set_verbosity_error()  # Otherwise it lists the pretraining heads that it drops.
        model, report = model_class.from_pretrained(
            folder, output_loading_info=True, **{"dtype": torch.float32} | config
        )
    # PEGASUS's table of positions is computed, and its checkpoints leave it out.
    computed = {f"{k}.weight" for k, v in model.named_modules() if "Sinusoidal" in type(v).__name__}
    if missing := sorted(set(report["missing_keys"]) - computed):
        raise UserError(f"{folder} lacks {len(missing)} of its weights, such as {missing[0]}.")
    return model


def generation_config(
    model: Any,
    settings: DecodingSettings,
    tokens: TokenSpace | None = None,
    stops: Sequence[int] = (),
) -> GenerationConfig:
    """Return the settings under which transformers' `generate` comes closest to lsum's decoding."""
    # It has no repetition cost or length control, so an n-gram ban and a minimum length stand in.
    assert settings.min_tokens is not None and settings.max_tokens is not None
    tokens = tokens or TokenSpace.model_validate(model.config.to_dict())
    planned, bos = settings.length.fewest if settings.length else 0, tokens.bos_token_id
    fewest = max(settings.min_tokens, min(planned, settings.max_tokens))
    own: dict[str, Any] = {"length_penalty": settings.length_penalty, "early_stopping": True}
    own = own if settings.beams > 1 else {}
    if model.config.is_encoder_decoder:
        opening = 1 if bos is None else 2  # Its lengths count the start token and <s>.
        stand_in = 3 * bool(settings.repetition_cost or settings.unique_sentences)
        own |= {
            "no_repeat_ngram_size": settings.no_repeat_ngram or stand_in,
            "min_length": opening + fewest,
            "max_length": opening + settings.max_tokens + 1,
            "decoder_start_token_id": tokens.decoder_start_token_id,
            "bos_token_id": bos,
            "forced_bos_token_id": bos,  # Without the forced <s>, BART loses its first word.
            "forced_eos_token_id": tokens.eos_token_id,
        }
    else:  # Here its ban would cover the prompt's n-grams too, and so forbid all copying.
        own |= {"min_new_tokens": fewest, "max_new_tokens": settings.max_tokens}
    return GenerationConfig(
        num_beams=settings.beams,
        do_sample=False,
        eos_token_id=list(stops) if len(stops) > 1 else tokens.eos_token_id,
        pad_token_id=model.generation_config.pad_token_id,
        **own,
    )
