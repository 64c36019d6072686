"""A MODEL argument to a local folder: it may name a model folder, a run or a Hub repository."""

import json
import pickle
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

from filelock import FileLock
from huggingface_hub import cached_assets_path
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError

from lsum_core.errors import UserError
from lsum_core.models import hub
from lsum_core.models.card import CARD_FILE, CARD_FORMAT, Card
from lsum_core.models.choice import ModelChoice
from lsum_core.models.families import family_of, positions_of
from lsum_core.models.settings import DecodingSettings
from lsum_core.models.trained_on import TrainedOn
from lsum_core.models.untrained import UNKNOWN_WINDOW, endpoint_card, plain_card
from lsum_core.runs import MODEL, RUN_FILE, is_run, readable_folder, run_of
from lsum_core.settings import fingerprint
from lsum_core.storage import MANIFEST, Location, require_format
from lsum_core.text.tokenizer import Tokenizer

_UNREADABLE = (OSError, EOFError, KeyError, RuntimeError, SafetensorError, pickle.PickleError)

EXTRACT = Path(__file__).with_name("extract")  # This built-in model's folder has only settings.

Schema = TypeVar("Schema", bound=BaseModel)


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    name: str  # Messages call it this.
    uri: str  # `open_model` finds it by this, from any working folder.
    choice: ModelChoice | None = None  # The user's options, which `card` heeds.
    _tokenizers: dict[type, Any] = field(default_factory=dict, compare=False, repr=False)

    def json(self, file: str) -> dict[str, Any]:
        try:
            stored = json.loads((self.path / file).read_bytes())
        except ValueError as error:
            raise UserError(f"{self.name}: {file} is damaged ({error}).") from error
        if not isinstance(stored, dict):
            raise UserError(f"{self.name}: {file} is damaged (it has no keys).")
        return stored

    @cached_property
    def config(self) -> dict[str, Any]:
        return self.json("config.json")

    @property
    def public_name(self) -> str:
        """Its name on the Hub or in its own card, or else its folder's."""
        if cached := re.search(r"/models--([^/]+)/snapshots/\w+$", str(self.path)):
            return cached[1].replace("--", "/")
        return self.card.name if self.card.origin else self.name.rpartition("/")[2]

    @property
    def portable(self) -> ModelChoice:
        """What opens this model in another process, whatever its working folder."""
        return self.choice or ModelChoice(model=self.uri)

    @property
    def positions(self) -> int:
        """The most tokens that the model reads."""
        return positions_of(self.config).read

    @property
    def most_written(self) -> int:
        return positions_of(self.config).written

    @property
    def family(self) -> str | None:
        """Its family, unless it is a BART or writes no text."""
        return None if self.config.get("model_type") == "bart" else family_of(self.config)

    @property
    def tokenizer(self) -> Tokenizer:
        """The usual subword tokenizer. `ModelKind.tokenizer` also knows a kind's own."""
        return self.load_tokenizer(Tokenizer)

    def load_tokenizer(self, tokenizer_class: Any) -> Any:
        if tokenizer_class not in self._tokenizers:
            with self.loading_tokenizer():
                self._tokenizers[tokenizer_class] = tokenizer_class.load(self.path)
        return self._tokenizers[tokenizer_class]

    @contextmanager
    def loading_tokenizer(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The tokenizers library raises nothing narrower.
            raise UserError(f"{self.name}: the tokenizer is damaged ({error}).") from error

    def settings(self, schema: type[Schema], key: str | None = None) -> Schema:
        """Return `config.json`, or the section that a kind of model keeps under one of its keys."""
        try:
            return schema.model_validate(self.config.get(key) if key else self.config)
        except ValidationError as error:
            raise UserError(f"{self.name}: config.json is damaged. {error}") from error

    @cached_property
    def digest(self) -> str:
        """A fingerprint of everything that training takes from the folder."""
        is_safetensors = any(self.path.glob("model*.safetensors"))
        weights = "*.safetensors" if is_safetensors else "pytorch_model*.bin"
        patterns = ["config.json", "tokenizer.json", "vocab.json", "merges.txt", weights]
        if hub.tokenizer_files(self.path) == ("vocab.txt",):
            patterns += ["vocab.txt", "tokenizer_config.json"]  # The second says if case counts.
        if self.family:  # These hold its chat template, and the tokens that end a reply.
            patterns += [
                "spiece.model",
                "*.jinja",
                "tokenizer_config.json",
                "generation_config.json",
            ]
        files = sorted(file for pattern in patterns for file in self.path.glob(pattern))
        return fingerprint([Location(str(file)).sha256() for file in files])

    @cached_property
    def card(self) -> Card:
        """The content of `lsum.json`, or what a plain checkpoint's own settings amount to."""
        card = self._own_card()
        return card.under(self.choice) if self.choice else card

    def _own_card(self) -> Card:
        if (self.path / CARD_FILE).is_file():
            stored = self.json(CARD_FILE)
            require_format(stored, f"{self.name}: {CARD_FILE}", CARD_FORMAT)
            try:
                return Card.model_validate(stored)
            except ValueError as error:
                raise UserError(f"{self.name}: {CARD_FILE} is damaged. {error}") from error
        has_own = (self.path / "generation_config.json").is_file()
        own = self.json("generation_config.json") if has_own else self.config
        try:
            return plain_card(self.name, self.config, own)
        except (TypeError, ValueError) as error:
            raise UserError(f"{self.name}: its generation settings are damaged. {error}") from error

    @cached_property
    def trained_on(self) -> TrainedOn:
        return TrainedOn.read(self.path)

    def decoding(self, **options: Any) -> DecodingSettings:
        return self.card.decoding_with(self.most_written, **options)


@dataclass(frozen=True)
class EndpointModel(ModelFolder):
    """A model on a server that the user has named, in the place of a folder."""

    positions = most_written = UNKNOWN_WINDOW
    trained_on = TrainedOn()

    @classmethod
    def of(cls, choice: ModelChoice) -> Self:
        return cls(Path(), choice.model, choice.model, choice)

    @cached_property
    def digest(self) -> str:
        assert self.choice is not None
        return fingerprint(self.choice.endpoint, self.name)

    def _own_card(self) -> Card:
        return endpoint_card(self.name)


def open_model(model: str, architecture: str | hub.Accepted | None = None) -> ModelFolder:
    """Find a model, and fetch it if it is not on this machine. Refuse another `architecture`."""
    where = Location.of(model)
    if _holds_a_run(where):
        where /= MODEL
    elif model == EXTRACT.name and not (where / "config.json").is_file():
        folder = ModelFolder(EXTRACT, model, model)
        hub.require(architecture, folder.config, model, trained=True)
        return folder
    source = readable_folder(where)
    if where.name == MODEL and run_of(where) and not (source / MANIFEST).is_file():
        raise UserError(f"{where.parent} has no finished model yet. Run its command again.")
    if source.is_folder():
        path = Path(source.path) if source.is_local else _download(where)
        folder = ModelFolder(path, str(source), where.uri)
    elif hub.is_name(model):
        folder = ModelFolder(hub.fetch(model, architecture), model, model)
    else:
        raise UserError(f"No such model: {where} is not a folder.")

    if not (folder.path / "config.json").is_file():
        raise UserError(f"{model} is neither a model folder nor a run: it has no config.json.")
    hub.require(architecture, folder.config, model, trained=(folder.path / CARD_FILE).is_file())
    if missing_part := hub.missing_part(folder.path):
        raise UserError(f"{model} has no {missing_part}.")
    return folder


def config_of(model: str) -> dict[str, Any]:
    """Return a model's `config.json`, without fetching its weights from the Hub."""
    is_on_hub = hub.is_name(model) and not Location.of(model).is_folder()
    return hub.config_of(model) if is_on_hub else open_model(model).config


@contextmanager
def loading_weights(folder: Path) -> Iterator[None]:
    """Turn any library's error over a damaged file of weights into a `UserError`."""
    try:
        yield
    except _UNREADABLE as error:
        raise UserError(f"Cannot load the weights in {folder}: {error}") from error


def _holds_a_run(where: Location) -> bool:
    """Return whether this is a run's folder.

    A run whose `run.json` is damaged, or is a later release's, is known by its model.
    """
    if not (where / RUN_FILE).is_file():
        return False
    has_own_model = (where / "config.json").is_file()
    return is_run(where) or (not has_own_model and (where / MODEL / CARD_FILE).is_file())


def _download(where: Location) -> Path:
    """Copy a remote folder to this machine's cache, again if an export replaces it meanwhile."""
    while True:
        source = readable_folder(where)
        version = _version(source)
        path = cached_assets_path("lsum", "models", version)
        with FileLock(path.with_suffix(".lock")):  # A node's workers share one copy.
            copy = Location.of(path)
            if (copy / ".whole").is_file():
                return path
            failure = None
            try:
                source.copy_files_to(copy)
            except OSError as error:
                failure = error
            if readable_folder(where) == source and _version(source) == version:
                if failure:
                    raise failure
                (copy / ".whole").write_bytes(b"")
                return path
            copy.delete()


def _version(folder: Location) -> str:
    return fingerprint([(file.path, file.size, file.mtime_ns) for file in folder.listing()])
