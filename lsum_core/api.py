"""The functions that `lsum_core` exports. A mistake in their arguments raises `UserError`."""

import threading
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from os import PathLike, fspath

from huggingface_hub.utils import disable_progress_bars

from lsum_core.checks.checker import Checker
from lsum_core.checks.flags import CheckResult
from lsum_core.checks.jargon.glossary import Glossary
from lsum_core.checks.settings import CheckSettings, default_entailment, find_entailment
from lsum_core.checks.source import ParsedSource
from lsum_core.documents import selection
from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.read import read_all
from lsum_core.errors import UserError, with_remedy
from lsum_core.models.choice import ModelChoice
from lsum_core.models.settings import EngineSettings, MethodName, PrecisionName
from lsum_core.settings import DeviceName
from lsum_core.summarizers.given import Repaired, repair_draft
from lsum_core.summarizers.kinds import kind_named, open_summarizing_model
from lsum_core.summarizers.summarizer import Summarizer
from lsum_core.summarizers.summary import Summary
from lsum_core.text.window import InputSettings, Selection

__all__ = ["CheckResult", "Document", "Summarizer", "Summary"]
__all__ += ["Repaired", "check", "load", "read", "repair"]

Place = str | PathLike[str]

WITHOUT_THE_MODEL = (
    "The check needs this entailment model. Name another with entailment=, or keep the fast rules "
    "alone with entailment=False."
)

_loading = threading.Lock()  # Threads that check at once load one entailment model between them.


def load(
    model: Place,
    *,
    select: Selection | None = None,
    device: DeviceName = "auto",
    precision: PrecisionName = "auto",
    glossary: Place | None = None,
    entailment: Place | bool | None = True,
    endpoint: str | None = None,
    method: MethodName | None = None,
    prompt: str | None = None,
) -> Summarizer:
    """Load a model folder, a run, a search, or a model on the Hugging Face Hub or an `endpoint`."""
    from lsum_core.summarizers.load import load_summarizer  # This imports PyTorch.

    settings = EngineSettings.parse(device=device, precision=precision)
    choice = ModelChoice.parse(model=_path(model), endpoint=endpoint, method=method, prompt=prompt)
    with disable_progress_bars():
        folder = open_summarizing_model(choice)
        kind_named(folder.card.kind).require_supported(folder.card.decoding, settings)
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
    entailment: Place | bool | None = True,
    device: DeviceName = "auto",
) -> CheckResult:
    """Flag what to verify in a summary. A document is compared whole, with its body.

    `entailment` names another model than the default, and False keeps the fast rules alone.
    """
    parsed, device = _source_of(source, summary), EngineSettings.parse(device=device).device
    with disable_progress_bars():
        return _checker(glossary, entailment, device).check(parsed, summary)


def repair(
    source: Document | str,
    summary: str,
    *,
    glossary: Place | None = None,
    entailment: Place | bool | None = True,
    device: DeviceName = "auto",
) -> Repaired:
    """Mend what the check is sure is wrong in a draft from anywhere, and flag the rest."""
    parsed, device = (
        _source_of(source, summary, with_title=False),
        EngineSettings.parse(device=device).device,
    )
    title = source.title if isinstance(source, Document) else ""
    with disable_progress_bars():
        return repair_draft(parsed, title, summary, _checker(glossary, entailment, device))


def _source_of(source: Document | str, summary: str, *, with_title: bool = True) -> ParsedSource:
    text = (
        selection.checked_text(source, with_title=with_title)
        if isinstance(source, Document)
        else source
    )
    if not isinstance(text, str) or not isinstance(summary, str):
        raise UserError("check takes a text or one document, and its summary as a text.")
    if not text.strip():
        raise UserError("The source is empty.")
    return ParsedSource(text)


def _checker(
    glossary: Place | None, entailment: Place | bool | None, device: DeviceName
) -> Checker:
    terms = Glossary.load(None if glossary is None else _path(glossary))
    if entailment is False:
        return Checker(terms)
    name = default_entailment() if entailment is None or entailment is True else _path(entailment)
    with _loading:
        with with_remedy(WITHOUT_THE_MODEL):
            folder = find_entailment(name)
        changed = max(file.stat().st_mtime_ns for file in folder.path.iterdir() if file.is_file())
        return replace(_checker_with(folder.uri, changed, device), glossary=terms)


@lru_cache(maxsize=2)  # Each holds about a gigabyte.
def _checker_with(entailment: str, changed: int, device: DeviceName) -> Checker:
    """Return a checker with this model. A folder that has `changed` is loaded again."""
    return Checker.load(CheckSettings(entailment=entailment), device)


def _path(place: object) -> str:
    if not isinstance(place, str | PathLike):
        raise UserError(f"A path or a name was expected, not {place!r:.60}.")
    return fspath(place)
