"""From the flags that several commands share to settings."""

from argparse import Namespace
from typing import Any

from lsum_core.decoding.settings import DecodingSettings, EngineSettings
from lsum_core.documents.document import Document
from lsum_core.documents.selection import select
from lsum_core.errors import UserError
from lsum_core.models.folder import ModelFolder, open_model
from lsum_core.settings import Settings
from lsum_core.text.window import InputSettings, WindowSettings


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
    decoding = folder.decoding(
        grade=arguments.grade,
        words=arguments.words,
        beams=arguments.beams,
        min_tokens=arguments.min_tokens,
        max_tokens=arguments.max_tokens,
        max_words=arguments.max_words,
        guard=arguments.guard,
    )
    return window, decoding, EngineSettings(**given(arguments, EngineSettings))
