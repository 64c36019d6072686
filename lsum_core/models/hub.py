"""Checkpoints on the Hugging Face Hub. One that is in the local cache needs no network."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from http import HTTPStatus
from pathlib import Path
from typing import Any

from huggingface_hub import (
    hf_hub_download,
    list_repo_files,
    snapshot_download,
    try_to_load_from_cache,
)
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError

from lsum_core.errors import UserError
from lsum_core.models.card import CARD_FILE

TOKENIZER_FILES = ("tokenizer.json", "vocab.json", "merges.txt")
WORD_LIST = "vocab.txt"  # all that an older BERT has of a tokenizer
SHARD = re.compile(r"(.+)-\d{5}-of-(\d{5})(\.\w+)")
EXAMPLES = {"bart": "facebook/bart-base", "bert": "google-bert/bert-base-uncased"}


def is_name(model: str) -> bool:
    return re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", model) is not None


def weight_files(folder: Path) -> tuple[str, ...]:
    """Return the globs of a folder's weights: safetensors, or else the older PyTorch files."""
    return ("*.safetensors",) if any(folder.glob("model*.safetensors")) else ("pytorch_model*.bin",)


def has_only_word_list(folder: Path) -> bool:
    return (folder / WORD_LIST).is_file() and not (folder / "tokenizer.json").is_file()


def missing_part(folder: Path) -> str | None:
    """Name a part of a model that the folder lacks, as after a download that was cut."""
    if not any(folder.glob(weight_files(folder)[0])):
        return "weights (model.safetensors)"
    if missing := [shard for shard in _shards(folder) if not (folder / shard).is_file()]:
        return f"{missing[0]}, which holds a part of its weights"
    kind = str(_read(folder / "config.json").get("model_type"))
    older = {"bert": [WORD_LIST], "bart": ["vocab.json", "merges.txt"]}.get(kind, ["vocab.json"])
    if not any(all((folder / f).is_file() for f in files) for files in (["tokenizer.json"], older)):
        return f"tokenizer (tokenizer.json, or {' and '.join(older)})"
    return None


def _shards(folder: Path) -> list[str]:
    """Return the files that the weights are split into, by their index or else by their names."""
    is_safetensors = any(folder.glob("model*.safetensors"))
    whole = folder / ("model.safetensors" if is_safetensors else "pytorch_model.bin")
    if whole.is_file():
        return []
    if isinstance(index := _read(folder / f"{whole.name}.index.json").get("weight_map"), dict):
        return sorted(set(map(str, index.values())))
    for file in sorted(folder.glob(f"{whole.stem}-*{whole.suffix}")):
        if found := SHARD.fullmatch(file.name):
            stem, total, suffix = found.groups()
            return [f"{stem}-{n:05}-of-{total}{suffix}" for n in range(1, int(total) + 1)]
    return []


def _read(file: Path) -> dict[str, Any]:
    """Return a JSON file's keys, or none if it is damaged. Loading the model reports that."""
    with suppress(OSError, ValueError):
        if isinstance(stored := json.loads(file.read_bytes()), dict):
            return stored
    return {}


def example_of(architecture: str) -> str:
    return EXAMPLES.get(architecture, f"any {architecture} checkpoint")


def require(architecture: str | None, config: Mapping[str, Any], model: str) -> None:
    """Refuse a checkpoint of another architecture. With none named, it must be a BART."""
    if (kind := config.get("model_type")) != (architecture := architecture or "bart"):
        needed = f"{architecture.upper()} ({example_of(architecture)})"
        raise UserError(f"{model} is a {kind!r} model, and lsum needs {needed} here.")


def cached(name: str) -> Path | None:
    """Return the model's folder in the local cache, if its download was finished."""
    config = try_to_load_from_cache(name, "config.json")
    if not isinstance(config, str) or missing_part(folder := Path(config).parent):
        return None
    return folder


def check(name: str, architecture: str | None) -> str:
    """Return a model's commit. Refuse a wrong name or architecture before weights are fetched."""
    unknown = (
        f"No such model: {name} is not a folder, and the Hugging Face Hub does not have it or is "
        "out of reach. Check the name, or give a folder. A private model needs HF_TOKEN."
    )
    with _asking_for(name, unknown):
        config = Path(hf_hub_download(name, "config.json"))
        commit = config.parent.name
        is_lsums = not architecture and CARD_FILE in list_repo_files(name, revision=commit)
    if not is_lsums:  # A model that lsum trained may be of any kind.
        require(architecture, _read(config), name)
    return commit


def fetch(name: str, architecture: str | None = None) -> Path:
    if folder := cached(name):
        return folder
    commit = check(name, architecture)
    weights = "model*.safetensors"
    with _asking_for(name):
        # The weights come last, so a download that is cut anywhere lacks them and is resumed.
        others = ["*.json", "merges.txt", WORD_LIST, "*.safetensors"]
        snapshot_download(name, revision=commit, allow_patterns=others, ignore_patterns=weights)
        files = list_repo_files(name, revision=commit)
        if not any(fnmatch(file, weights) for file in files):
            weights = "pytorch_model*.bin"
        return Path(snapshot_download(name, revision=commit, allow_patterns=weights))


@contextmanager
def _asking_for(name: str, message: str | None = None) -> Iterator[None]:
    """Turn a failed request to the Hub into a message, which is `message` unless it was denied."""
    try:
        yield
    except Exception as error:  # The client passes on the errors of its HTTP and Xet libraries.
        # It reports a token that may not read gated models as a fault of the connection.
        cause = error.__cause__
        status = cause.response.status_code if isinstance(cause, HfHubHTTPError) else None
        if isinstance(error, GatedRepoError):
            message = (
                f"{name} is a gated model. Ask for access at https://huggingface.co/{name}, and "
                "then set HF_TOKEN or run `hf auth login`."
            )
        elif status == HTTPStatus.FORBIDDEN:
            message = (
                f"The Hugging Face Hub refused access to {name}. If it is a gated or private "
                "model, set HF_TOKEN to a token that may read such models."
            )
        raise UserError(
            message or f"Cannot download {name} ({error}). The same command tries again."
        ) from error
