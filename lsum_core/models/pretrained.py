"""Loading a checkpoint with transformers, which would fill a missing weight with random numbers."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from transformers.utils import logging

from lsum_core.errors import UserError
from lsum_core.models.folder import loading_weights


def load_pretrained(model_class: Any, folder: Path, **config: Any) -> Any:
    with loading_weights(folder), ExitStack() as undo:
        undo.callback(logging.set_verbosity, logging.get_verbosity())
        if logging.is_progress_bar_enabled():
            undo.callback(logging.enable_progress_bar)
        logging.disable_progress_bar()
        logging.set_verbosity_error()  # Otherwise it lists the pretraining heads that it drops.
        model, report = model_class.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True, **config
        )
    if missing := sorted(report["missing_keys"]):
        raise UserError(f"{folder} lacks {len(missing)} of its weights, such as {missing[0]}.")
    return model
