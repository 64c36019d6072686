"""Building the tokenised cache: Ray Data streams a corpus into Arrow shards."""

import logging
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import ray.data
from filelock import FileLock
from ray.data.block import BlockMetadata

from lsum_core.documents.document import Document
from lsum_core.errors import UserError
from lsum_core.objectives.augment import Augmenter, AugmentSettings
from lsum_core.objectives.objective import Objective
from lsum_core.settings import fingerprint
from lsum_core.storage import Location
from lsum_core.training.dataset import write_shard
from lsum_jobs.cluster.connection import not_shared
from lsum_jobs.data.corpus import Corpus, training_documents
from lsum_jobs.data.stage_reader import StageReader

BLOCK_BYTES = 4 << 20  # the text that one task holds, which becomes one shard
READERS = 2  # the read tasks that run at once
READ_TASKS = 16  # at most, however many files there are
ROWS_PER_FILE = 1 << 32  # A row's order is its file's number times this, plus its own number.
ROWS_PER_READ = 128  # the rows that a read task passes to Ray Data at a time
NO_EXAMPLES = (
    "{files}: no sentence of a summary restates a sentence of its text closely enough to learn "
    "from. Add rows that each have one sentence and its plain rewrite."
)


def build_cache(
    corpus: Corpus, objective: Objective, cache: Location, augment: AugmentSettings | None = None
) -> dict[str, Any]:
    """Tokenise the training rows unless that is done, and return the cache's manifest."""
    # Two trials of a search may want the same cache. Their drivers are on one node.
    with FileLock(Path(tempfile.gettempdir(), f"lsum-{fingerprint(str(cache))}.lock")):
        return cache.manifest() or _build(corpus, objective, cache, augment)


def _build(
    corpus: Corpus, objective: Objective, cache: Location, augment: AugmentSettings | None
) -> dict[str, Any]:
    cache.delete()
    texts = (document.text for document in corpus.documents())
    augmenter = Augmenter.for_texts(texts, augment) if augment else None
    context = ray.data.DataContext.get_current()
    context.target_max_block_size = BLOCK_BYTES
    context.target_min_block_size = BLOCK_BYTES // 4
    # Without a limit the readers, which outrun the tokenizers, would fill the object store.
    context.execution_options.resource_limits = ray.data.ExecutionResources.for_limits(
        object_store_memory=max(16, 4 * ray.cluster_resources().get("CPU", 1)) * BLOCK_BYTES
    )
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)

    # Reading holds no CPU: it waits on the tokenizers, and a head node may have none to give.
    tasks = min(len(corpus.files), READ_TASKS)
    rows = ray.data.read_datasource(
        _Documents(corpus), num_cpus=0, concurrency=min(tasks, READERS), override_num_blocks=tasks
    )
    tokenize = partial(_tokenize, objective=objective, cache=cache, augmenter=augmenter)
    shards = rows.map_batches(tokenize, batch_size=None, batch_format="pyarrow").take_all()

    totals = {key: sum(int(shard[key]) for shard in shards) for key in shards[0]}
    if totals["rows"] != corpus.rows:
        raise UserError("A data file changed while it was read. Run the command again.")
    if not totals["examples"]:
        raise UserError(NO_EXAMPLES.format(files=", ".join(map(str, corpus.files))))
    written = sum(bool(shard["examples"]) for shard in shards)
    if len(cache.children("*.arrow")) < written:  # A new node may not share the folder.
        raise not_shared(cache.parent.parent)
    cache.seal(totals)
    return totals


class _Documents(ray.data.Datasource):
    """lsum's own readers as a Ray datasource, so that every command reads a file the same way."""

    def __init__(self, corpus: Corpus) -> None:
        super().__init__()
        self._corpus = corpus

    @property
    def supports_distributed_reads(self) -> bool:
        return not any(file.is_local for file in self._corpus.files)

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(self, parallelism: int, *_: Any, **__: Any) -> list[ray.data.ReadTask]:
        unknown = BlockMetadata(num_rows=None, size_bytes=None, input_files=None, exec_stats=None)
        files = list(enumerate(self._corpus.files.items()))
        shares = filter(None, (files[first::READ_TASKS] for first in range(READ_TASKS)))
        reader = self._corpus.reader
        return [ray.data.ReadTask(partial(_read, reader, share), unknown) for share in shares]


def _read(
    reader: StageReader, files: list[tuple[int, tuple[Location, frozenset[int]]]]
) -> Iterator[pa.Table]:
    rows = (
        {"order": order, "text": document.text, "summary": document.summary}
        for number, file in files
        for order, document in enumerate(training_documents(reader, *file), number * ROWS_PER_FILE)
    )
    while batch := list(islice(rows, ROWS_PER_READ)):
        yield pa.Table.from_pylist(batch)


def _tokenize(
    rows: pa.Table, objective: Objective, cache: Location, augmenter: Augmenter | None
) -> pa.Table:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"  # A task has one CPU, so threads only cost.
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
    shard = {"rows": len(rows), "examples": len(records), "sources_cut": cut}
    return pa.Table.from_pylist([shard])
