"""Checkpoints on the Hugging Face Hub. One that is in the local cache needs no network."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from http import HTTPStatus
from itertools import chain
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
from lsum_core.models.families import family_of, unsupported
from lsum_core.models.trained_on import TRAINED_ON_FILE
from lsum_core.text.words import VOCABULARY_FILE

# The sets of files that can hold a tokenizer, the preferred first. The others are older formats.
TOKENIZER_FORMATS = (
    ("tokenizer.json",),
    ("vocab.json", "merges.txt"),
    ("vocab.txt",),
    ("spiece.model",),
)
SHARD = re.compile(r"(.+)-\d{5}-of-(\d{5})(\.\w+)")


@dataclass(frozen=True)
class Accepted:
    """The checkpoints that a caller can use."""

    examples: Mapping[str, str]  # For each `model_type` or family, a checkpoint to suggest.
    or_trained: bool = False  # Whether any model that lsum trained will do too.


def is_name(model: str) -> bool:
    return re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", model) is not None


def weight_files(folder: Path) -> list[Path]:
    """Return the files that hold the weights, in the format that transformers would prefer."""
    whole_or_shards = ("model.safetensors", "model-*.safetensors", "pytorch_model*.bin")
    return next(filter(None, (sorted(folder.glob(each)) for each in whole_or_shards)), [])


def tokenizer_files(folder: Path) -> tuple[str, ...]:
    """Return the files of the first format that the folder has in full, or none."""
    whole = (files for files in TOKENIZER_FORMATS if all((folder / f).is_file() for f in files))
    return next(whole, ())


def missing_part(folder: Path) -> str | None:
    """Name a part of a model that the folder lacks, as after a download that was cut."""
    if not (files := weight_files(folder)):
        return "weights (model.safetensors)"
    if missing := [shard for shard in _shards(files[0]) if not (folder / shard).is_file()]:
        return f"{missing[0]}, which holds a part of its weights"
    has_own_words = (folder / CARD_FILE).is_file() and (folder / VOCABULARY_FILE).is_file()
    if not tokenizer_files(folder) and not has_own_words:
        return f"tokenizer ({', or '.join(map(' and '.join, TOKENIZER_FORMATS))})"
    return None


def _shards(first: Path) -> list[str]:
    """Return the files that the weights are split into, by their index or else by their names."""
    whole = first.with_name("pytorch_model.bin" if first.suffix == ".bin" else "model.safetensors")
    if whole.is_file():
        return []
    if isinstance(index := _read(Path(f"{whole}.index.json")).get("weight_map"), dict):
        return sorted(set(map(str, index.values())))
    if found := SHARD.fullmatch(first.name):
        stem, total, suffix = found.groups()
        return [f"{stem}-{n:05}-of-{total}{suffix}" for n in range(1, int(total) + 1)]
    return []


def _read(file: Path) -> dict[str, Any]:
    """Return a JSON file's keys, or none if it is damaged. Loading the model reports that."""
    with suppress(OSError, ValueError):
        if isinstance(stored := json.loads(file.read_bytes()), dict):
            return stored
    return {}


def require(
    wanted: str | Accepted | None, config: Mapping[str, Any], model: str, *, trained: bool = False
) -> None:
    """Refuse a checkpoint of another architecture. `trained` says that it has lsum's card."""
    accepted = Accepted({wanted: ""}) if isinstance(wanted, str) else wanted
    if accepted is None or (trained and accepted.or_trained):
        return
    if str(found := config.get("model_type")) in accepted.examples:
        return
    if family_of(config) not in accepted.examples:
        names = {name: f"any {name}" if "-" in name else name.upper() for name in accepted.examples}
        needed = " or ".join(
            names[k] + (each and f" ({each})") for k, each in accepted.examples.items()
        )
        raise UserError(f"{model} is a {found!r} model, and lsum needs {needed} here.")
    if reason := unsupported(config):
        raise UserError(f"{model} {reason}")


def cached(name: str) -> Path | None:
    """Return the model's folder in the local cache, if its download was finished."""
    config = try_to_load_from_cache(name, "config.json")
    if not isinstance(config, str) or missing_part(folder := Path(config).parent):
        return None
    return folder


def _unknown(name: str) -> str:
    return (
        f"No such model: {name} is not a folder, and the Hugging Face Hub does not have it or is "
        "out of reach. Check the name, or give a folder. A private model needs HF_TOKEN."
    )


def config_of(name: str) -> dict[str, Any]:
    """Return a model's `config.json`, and fetch nothing else."""
    with _asking_for(name, _unknown(name)):
        folder = cached(name)
        return _read(
            folder / "config.json" if folder else Path(hf_hub_download(name, "config.json"))
        )


def check(name: str, architecture: str | Accepted | None) -> str:
    """Return a model's commit. Refuse a wrong name or architecture before weights are fetched."""
    with _asking_for(name, _unknown(name)):
        config = Path(hf_hub_download(name, "config.json"))
        commit = config.parent.name
        may_be_trained = isinstance(architecture, Accepted) and architecture.or_trained
        trained = may_be_trained and CARD_FILE in list_repo_files(name, revision=commit)
    require(architecture, _read(config), name, trained=trained)
    return commit


def fetch(name: str, architecture: str | Accepted | None = None) -> Path:
    if folder := cached(name):
        return folder
    commit = check(name, architecture)
    weights = "model*.safetensors"
    with _asking_for(name):
        # The weights come last, so a download that is cut anywhere lacks them and is resumed.
        others = ["*.json", "*.jinja", "*.safetensors", "README.md", TRAINED_ON_FILE]
        others += chain(*TOKENIZER_FORMATS)
        large = [weights, "consolidated*", "*/*"]  # The last two are copies in other formats.
        snapshot_download(name, revision=commit, allow_patterns=others, ignore_patterns=large)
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
