"""A corpus's training rows as tables, and a table's way into a shard of the tokenised cache."""

from collections.abc import Iterable, Iterator
from itertools import islice

import pyarrow as pa

from lsum_core.documents.document import Document
from lsum_core.objectives.augment import Augmenter
from lsum_core.objectives.objective import Objective
from lsum_core.storage import Location
from lsum_core.training.dataset import write_shard
from lsum_jobs.data.corpus import training_documents
from lsum_jobs.data.stage_reader import StageReader

BLOCK_BYTES = 4 << 20  # the text that one task holds, which becomes one shard
ROWS_PER_FILE = 1 << 32  # A row's order is its file's number times this, plus its own number.
ROWS_PER_READ = 128  # the rows of one table
COUNTS = ("rows", "examples", "sources_cut")

NumberedFile = tuple[int, tuple[Location, frozenset[int]]]  # with the rows that are held out


def read_tables(reader: StageReader, files: Iterable[NumberedFile]) -> Iterator[pa.Table]:
    rows = (
        {"order": order, "text": document.text, "summary": document.summary}
        for number, file in files
        for order, document in enumerate(training_documents(reader, *file), number * ROWS_PER_FILE)
    )
    while batch := list(islice(rows, ROWS_PER_READ)):
        yield pa.Table.from_pylist(batch)


def tokenize(
    rows: pa.Table, objective: Objective, cache: Location, augmenter: Augmenter | None
) -> pa.Table:
    """Write the rows' shard, and return its counts as a table of one row."""
    records = []
    for row in rows.to_pylist():
        texts = [row["text"], *(augmenter.variants(row["text"]) if augmenter else ())]
        records += [
            record | {"order": order}
            for order, text in enumerate(texts, row["order"] * len(texts))
            for record in objective.records(Document("", text, row["summary"]))
        ]
    if records:
        write_shard(cache, records)
    cut = sum(record["source_cut"] for record in records)
    return pa.table([[len(rows)], [len(records)], [cut]], names=COUNTS)
