"""From the flags that several commands share to settings."""

from argparse import Namespace
from typing import Any

from lsum_core.documents.document import Document
from lsum_core.documents.selection import select
from lsum_core.errors import UserError
from lsum_core.models.folder import ModelFolder, open_model
from lsum_core.models.settings import DecodingSettings, EngineSettings
from lsum_core.settings import Settings
from lsum_core.text.window import InputSettings, WindowSettings
from lsum_jobs.recipes.errors import checked
from lsum_jobs.recipes.files import parse_assignment
from lsum_jobs.recipes.overrides import with_value
from lsum_jobs.recipes.schema import KINDS_OF_KEYS


class _Changeable(Settings):
    """The part of a recipe that needs no training."""

    decoding: DecodingSettings


def given(arguments: Namespace, settings: type[Settings]) -> dict[str, Any]:
    """The flags that the user set, of those named as these settings are."""
    flags = {name: getattr(arguments, name, None) for name in settings.model_fields}
    return {name: value for name, value in flags.items() if value is not None}


def as_given(
    arguments: Namespace, documents: list[Document]
) -> tuple[ModelFolder | None, list[Document]]:
    """The model, if there is one, and the documents with the parts that it reads as their text."""
    if not documents:
        raise UserError("No document is left.")
    folder = open_model(arguments.model) if arguments.model is not None else None
    selection = arguments.select or (folder.card.input if folder else WindowSettings()).select
    return folder, [select(document, selection) for document in documents]


def model_settings(
    arguments: Namespace, folder: ModelFolder
) -> tuple[InputSettings, DecodingSettings, EngineSettings]:
    """The model's own, under the user's flags."""
    flags = {"select": arguments.select, "overflow": arguments.overflow}
    window = folder.card.input.model_copy(update={k: v for k, v in flags.items() if v})
    decoding = folder.decoding(**_assigned(arguments, folder) | given(arguments, DecodingSettings))
    return window, decoding, EngineSettings(**given(arguments, EngineSettings))


def length_flags(folder: ModelFolder) -> str:
    """Those that let a summary run longer."""
    return ("--words, " if folder.card.controls else "") + "--max-tokens and --max-words"


def _assigned(arguments: Namespace, folder: ModelFolder) -> dict[str, Any]:
    """The decoding settings that `--set` changes. A section keeps the rest of its keys."""
    own = folder.card.decoding.model_dump(exclude={"min_tokens", "max_tokens"})
    tree, names = {"decoding": own}, []
    for key, value in map(parse_assignment, arguments.set):
        section, _, rest = key.partition(".")
        if section != "decoding" or not rest or value is None:
            raise UserError(f"--set {key}: write decoding.KEY=VALUE, as in decoding.beams=2.")
        names.append(name := rest.partition(".")[0])
        if (kind := folder.card.kind) not in KINDS_OF_KEYS.get(f"decoding.{name}", (kind,)):
            raise UserError(f"--set {key}: a model of kind {kind} does not heed it.")
        tree = with_value(tree, key, value)
    return checked(_Changeable, tree, "--set").decoding.model_dump(include=set(names))
