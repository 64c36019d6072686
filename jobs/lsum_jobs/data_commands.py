"""What `lsum read` and `lsum data` do. None needs PyTorch or Ray."""

import json
from argparse import Namespace
from collections.abc import Iterator

from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.outline import Block, sections_of
from lsum_core.documents.read import read_any, warn_and_skip
from lsum_core.documents.selection import select
from lsum_core.storage import Location


def read(arguments: Namespace) -> None:
    for document in _documents(arguments):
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
        shown |= {"input": selected.text} if arguments.select else {}
        print(json.dumps(shown, ensure_ascii=False))


def stats(arguments: Namespace) -> None:
    from lsum_core.models.folder import open_model
    from lsum_jobs.data_stats import stats, stats_table

    folder = open_model(arguments.model, "bart")
    window = folder.card.input
    documents = (select(each, arguments.select or window.select) for each in _documents(arguments))
    found = stats(documents, folder.tokenizer, window.max_tokens)
    print(json.dumps(found) if arguments.json else stats_table(found))


def prepare(arguments: Namespace) -> None:
    from lsum_jobs.data_prepare import Rules, counts_table, prepare

    needed = ("text",) if arguments.text_only else ("text", "summary")
    words = {"text": arguments.text_words, "summary": arguments.summary_words}
    rules = Rules(
        Columns(needed, arguments.text_column, arguments.summary_column),
        arguments.select,
        arguments.complete_papers,
        {role: sorted(bounds) for role, bounds in words.items() if bounds},
        arguments.skip_bad,
    )
    inputs = {"train": arguments.files, "validation": arguments.validation, "test": arguments.test}
    shares = {"validation": arguments.validation_share, "test": arguments.test_share}
    result = prepare(inputs, shares, rules, Location.of(arguments.out))
    print(json.dumps(result) if arguments.json else counts_table(result))


def _documents(arguments: Namespace) -> Iterator[Document]:
    needed = ("text", "summary") if arguments.summary_column else ("text",)
    columns = Columns(needed, arguments.text_column, arguments.summary_column)
    return read_any(arguments.files, columns, warn_and_skip if arguments.skip_bad else None)
