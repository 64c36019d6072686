"""`lsum read`: print documents as lsum understands them. It needs neither PyTorch nor Ray."""

import json
from argparse import Namespace
from collections.abc import Iterator

from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.filters import Condition
from lsum_core.documents.outline import Block, sections_of
from lsum_core.documents.read import read_any, wanted, warn_and_skip
from lsum_core.documents.selection import select


def read(arguments: Namespace) -> None:
    for document in read_arguments(arguments):
        parts = [("body" if s.level else "abstract", s) for s in document.sections]
        parts = parts or [("abstract", s) for s in sections_of([Block(document.text)])]
        has_body = any(part == "body" for part, _ in parts)
        sections = [
            {
                "heading": s.heading or ("Abstract" if has_body and part == "abstract" else ""),
                "text": s.text,
                "part": part,
            }
            for part, s in parts
        ]
        selected = select(document, arguments.select or "abstract")
        shown = {"id": document.id, "title": document.title, "sections": sections}
        shown |= {"summary": document.summary, "notes": selected.notes}
        shown |= {"tables": document.asides} if document.asides else {}
        shown |= {"input": selected.text} if arguments.select else {}
        print(json.dumps(shown, ensure_ascii=False))


def read_arguments(arguments: Namespace) -> Iterator[Document]:
    needed = ("text", "summary") if arguments.summary_column else ("text",)
    on_bad = warn_and_skip if arguments.skip_bad else None
    return wanted(read_any(arguments.files, columns_of(arguments, *needed), on_bad))


def columns_of(arguments: Namespace, *needed: str) -> Columns:
    """Return how the flags say to read a table."""
    summary, where = getattr(arguments, "summary_column", None), arguments.where or ()
    conditions = tuple(map(Condition.parse, where))
    return Columns(needed, arguments.text_column, summary, arguments.id_column, conditions)
