"""Another system's summaries, matched to their documents by id."""

from collections.abc import Iterable, Sequence

from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.files import find_files
from lsum_core.documents.read import read_file
from lsum_core.errors import UserError


def read_predictions(path: str, documents: Sequence[Document]) -> list[str]:
    """Return a summary for each document, in order. Predictions for other ids are ignored."""
    columns = Columns(needed=("id", "summary"), version="draft")
    predictions = by_id(row for file in find_files([path]) for row in read_file(file, columns))
    missing = [name for name in by_id(documents) if name not in predictions]
    if missing:
        raise UserError(
            f"{path} has no summary for {len(missing)} of {len(documents)} documents, "
            f"such as id {missing[0]!r}. Add them, or score fewer with --limit."
        )
    return [predictions[document.id].summary for document in documents]


def by_id(documents: Iterable[Document]) -> dict[str, Document]:
    found: dict[str, Document] = {}
    for document in documents:
        if (first := found.setdefault(document.id, document)) is not document:
            raise UserError(
                f"{document.place}: id {document.id!r} is also at {first.place}. "
                "Give each row its own."
            )
    return found
