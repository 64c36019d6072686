"""Generating and measuring on Ray Data. Texts and results pass through the driver alone."""

import logging
import math
import pickle
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import pyarrow as pa
import ray.data

from lsum_core.documents.document import Document
from lsum_core.errors import UserError
from lsum_core.evaluation.measure import DocumentMeasures, measure
from lsum_core.models.folder import ModelFolder, open_model
from lsum_core.summarizers.summarizer import Summarizer
from lsum_jobs.cluster.workers import Workers, use_threads
from lsum_jobs.evaluation.output import Generated
from lsum_jobs.evaluation.setup import ModelSetup, generate

BATCHES_PER_TASK = 4  # An engine's batch runs dry at the end of each task.
MEASURED_PER_TASK = 50


def write_on_cluster(
    folder: ModelFolder, setup: ModelSetup, texts: Mapping[str, str], workers: Workers
) -> Iterator[Generated]:
    """Yield the summaries of the texts in the order that they are finished."""
    most = BATCHES_PER_TASK * setup.engine.batch_on(gpu=workers.gpu)
    actors = min(workers.count, len(texts))
    tasks = actors * math.ceil(len(texts) / (actors * most))
    items = list(texts.items())
    written = _dataset([items[first::tasks] for first in range(tasks)]).map_batches(
        _Actor,
        fn_constructor_args=(folder.uri, folder.name, setup, workers),
        compute=ray.data.ActorPoolStrategy(size=actors, max_tasks_in_flight_per_actor=1),
        num_cpus=workers.cpus,
        num_gpus=int(workers.gpu),
        batch_size=1,
        batch_format="pyarrow",
    )
    with workers.reporting_waits():
        for result in _results(written):
            if isinstance(result, UserError):
                raise result
            yield result


def measure_on_cluster(
    summaries: Sequence[str], documents: Sequence[Document]
) -> list[DocumentMeasures]:
    bare = (Document(each.id, each.text, each.summary) for each in documents)
    pairs = list(zip(summaries, bare, strict=True))
    tasks = math.ceil(len(pairs) / MEASURED_PER_TASK)
    dataset = _dataset([pairs[first::tasks] for first in range(tasks)])
    results = _results(dataset.map_batches(_measure, batch_size=1, batch_format="pyarrow"))
    found = {each.row.id: each for result in results for each in result}
    return [found[document.id] for document in documents]


def _dataset(tasks: Sequence[object]) -> ray.data.Dataset:
    """Return a row for each whole task, since Ray Data would merge small ones and idle actors."""
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    dataset = ray.data.from_arrow(list(map(_packed, tasks)))
    dataset.context.enable_progress_bars = dataset.context.print_on_execution_start = False
    # Or a task would hold its results back until they fill a block.
    dataset.context.target_max_block_size = 1
    return dataset


def _results(dataset: ray.data.Dataset) -> Iterator[Any]:
    for table in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        yield from _unpacked(table)


def _packed(value: object) -> pa.Table:
    return pa.table({"value": [pickle.dumps(value)]})


def _unpacked(table: pa.Table) -> list[Any]:
    return [pickle.loads(row["value"]) for row in table.to_pylist()]


class _Actor:
    def __init__(self, uri: str, name: str, setup: ModelSetup, workers: Workers) -> None:
        self._uri, self._name, self._setup, self._workers = uri, name, setup, workers

    @cached_property
    def _summarizer(self) -> Summarizer:
        remedy = "Put the model in a folder that every node has, or at an s3:// URI."
        try:
            folder = open_model(self._uri)
        except UserError as error:
            raise UserError(f"A worker's node cannot open the model. {error} {remedy}") from error
        if folder.digest != self._setup.digest:
            raise UserError(f"A worker's node has another model as {self._name}. {remedy}")
        use_threads(self._workers.cpus)
        engine = self._setup.engine.model_copy(update={"device": self._workers.device})
        return replace(self._setup, engine=engine).load(folder)

    def __call__(self, table: pa.Table) -> Iterator[pa.Table]:
        [texts] = _unpacked(table)
        try:
            yield from map(_packed, generate(self._summarizer, dict(texts)))
        except UserError as error:  # If raised, it would come with Ray Data's traceback.
            yield _packed(error)


def _measure(table: pa.Table) -> pa.Table:
    [pairs] = _unpacked(table)
    return _packed([measure(*pair) for pair in pairs])
