"""Checkpoints on the Hugging Face Hub. One that is in the local cache needs no network."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError

from lsum_core.errors import UserError

TOKENIZER_FILES = ("tokenizer.json", "vocab.json", "merges.txt")
EXAMPLES = {"bart": "facebook/bart-base", "bert": "google-bert/bert-base-uncased"}


def is_name(model: str) -> bool:
    return re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", model) is not None


def weight_files(folder: Path) -> tuple[str, ...]:
    """Patterns for the weights: safetensors, or else the older PyTorch files."""
    return ("*.safetensors",) if any(folder.glob("model*.safetensors")) else ("pytorch_model*.bin",)


def lacking(folder: Path) -> str | None:
    if not any(folder.glob(weight_files(folder)[0])):
        return "weights (model.safetensors)"
    if not any((folder / file).is_file() for file in TOKENIZER_FILES):
        return "tokenizer (tokenizer.json)"
    return None


def require(architecture: str, config: Mapping[str, Any], model: str) -> None:
    if (kind := config.get("model_type")) != architecture:
        needed = f"{architecture.upper()} ({EXAMPLES[architecture]})"
        raise UserError(f"{model} is a {kind!r} model, and lsum needs {needed} here.")


def cached(name: str) -> Path | None:
    config = try_to_load_from_cache(name, "config.json")
    return (
        Path(config).parent
        if isinstance(config, str) and not lacking(Path(config).parent)
        else None
    )


def check(name: str, architecture: str) -> None:
    """Refuse an unknown model or another architecture before any weights are downloaded."""
    try:
        config = Path(hf_hub_download(name, "config.json"))
    except (OSError, ValueError, EntryNotFoundError) as error:
        raise UserError(
            f"No such model: {name} is not a folder, and the Hugging Face Hub does not have it or "
            "is out of reach. Check the name, or give a folder."
        ) from error
    require(architecture, json.loads(config.read_bytes()), name)


def fetch(name: str, architecture: str = "bart") -> Path:
    if folder := cached(name):
        return folder
    check(name, architecture)
    try:
        patterns = ["*.json", "merges.txt", "*.safetensors"]
        folder = Path(snapshot_download(name, allow_patterns=patterns))
        return Path(snapshot_download(name, allow_patterns=list(weight_files(folder))))
    except (OSError, EntryNotFoundError) as error:
        raise UserError(f"Cannot download {name}: {error}") from error
