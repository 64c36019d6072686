"""The functions that `lsum_core` exports. A mistake in their arguments raises `UserError`."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike, fspath

from huggingface_hub.utils import disable_progress_bars

from lsum_core.checks.checker import Checker
from lsum_core.checks.flags import CheckResult
from lsum_core.checks.settings import CheckSettings
from lsum_core.checks.source import ParsedSource
from lsum_core.documents import selection
from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.read import read_all
from lsum_core.errors import UserError
from lsum_core.models.settings import EngineSettings, PrecisionName
from lsum_core.settings import DeviceName
from lsum_core.summarizers.kinds import open_summarizing_model
from lsum_core.summarizers.summarizer import Summarizer
from lsum_core.summarizers.summary import Summary
from lsum_core.text.window import InputSettings, Selection

__all__ = ["CheckResult", "Document", "Summarizer", "Summary", "check", "load", "read"]

Place = str | PathLike[str]


def load(
    model: Place,
    *,
    select: Selection | None = None,
    device: DeviceName = "auto",
    precision: PrecisionName = "auto",
    glossary: Place | None = None,
    entailment: Place | None = None,
) -> Summarizer:
    """Load a model folder, a run, a search, or a model on the Hugging Face Hub."""
    from lsum_core.summarizers.load import load_summarizer  # This imports PyTorch.

    settings = EngineSettings.parse(device=device, precision=precision)
    with disable_progress_bars():
        folder = open_summarizing_model(_path(model))
        checker = _checker(glossary, entailment, device)
    window = InputSettings.parse(**vars(folder.card.input) | ({"select": select} if select else {}))
    card = folder.card.model_copy(update={"input": window})
    return replace(load_summarizer(folder, settings), card=card, checker=checker)


def read(
    files: Place | Iterable[Place],
    *,
    text_column: str | None = None,
    summary_column: str | None = None,
) -> list[Document]:
    """Return the documents in files, folders, patterns or URIs: a table's rows, or whole papers."""
    several = isinstance(files, Iterable) and not isinstance(files, str | bytes)
    if not all(isinstance(name, str | None) for name in (text_column, summary_column)):
        raise UserError("Give a column's name, not its number.")
    needed = ("text", "summary") if summary_column else ("text",)
    paths = list(map(_path, files if several else [files]))  # type: ignore[arg-type]
    with disable_progress_bars():
        return list(read_all(paths, Columns(needed, text_column, summary_column)))


def check(
    source: Document | str,
    summary: str,
    *,
    glossary: Place | None = None,
    entailment: Place | None = None,
) -> CheckResult:
    """Flag what to verify in a summary. A document is compared whole, with its body."""
    text = selection.select(source, "all").text if isinstance(source, Document) else source
    if not isinstance(text, str) or not isinstance(summary, str):
        raise UserError("check takes a text or one document, and its summary as a text.")
    if not text.strip():
        raise UserError("The source is empty.")
    with disable_progress_bars():
        return _checker(glossary, entailment).check(ParsedSource(text), summary)


def _checker(
    glossary: Place | None, entailment: Place | None, device: DeviceName = "auto"
) -> Checker:
    places = {"glossary": glossary, "entailment": entailment}
    given = {key: _path(place) for key, place in places.items() if place is not None}
    return Checker.load(CheckSettings(**given), device)


def _path(place: object) -> str:
    if not isinstance(place, str | PathLike):
        raise UserError(f"A path or a name was expected, not {place!r:.60}.")
    return fspath(place)
