"""Ray Data streams a corpus through the cluster's CPUs, if it is too much work for the driver."""

import logging
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import pyarrow as pa
import ray.data
from ray.data.block import BlockMetadata

from lsum_jobs.data.corpus import Corpus
from lsum_jobs.data.shards import BLOCK_BYTES, read_tables

READERS = 2  # the read tasks that run at once
READ_TASKS = 16  # at most, however many files there are


def map_blocks(corpus: Corpus, work: Callable[[pa.Table], pa.Table]) -> list[dict[str, Any]]:
    """Give `work` each block of the training rows, and return the rows of all its results."""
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

    def task(block: pa.Table) -> pa.Table:
        os.environ["TOKENIZERS_PARALLELISM"] = "false"  # A task has one CPU, so threads only cost.
        return work(block)

    return rows.map_batches(task, batch_size=None, batch_format="pyarrow").take_all()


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
        return [ray.data.ReadTask(partial(read_tables, reader, share), unknown) for share in shares]
