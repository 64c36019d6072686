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
from lsum_core.evaluation.measure import DocumentMeasures, measure, with_progress
from lsum_core.evaluation.scorer import Scorer
from lsum_core.evaluation.settings import ScoringModels
from lsum_core.models.folder import ModelFolder, open_model
from lsum_core.summarizers.summarizer import Summarizer
from lsum_jobs.cluster.workers import Workers, use_threads
from lsum_jobs.evaluation.output import Generated
from lsum_jobs.evaluation.setup import ModelSetup, generate

BATCHES_PER_TASK = 4  # An engine's batch runs dry at the end of each task.
MEASURED_PER_TASK = 50
JUDGED_PER_TASK = 8  # With the scoring models, a document takes seconds on a CPU.

_WHOLE_TASKS: dict[str, Any] = {"batch_size": 1, "batch_format": "pyarrow"}
_REMEDY = "Put the model in a folder that every node has, or at an s3:// URI."


def write_on_cluster(
    folder: ModelFolder, setup: ModelSetup, texts: Mapping[str, str], workers: Workers
) -> Iterator[Generated]:
    """Yield the summaries of the texts in the order that they are finished."""
    most = BATCHES_PER_TASK * setup.engine.batch_on(gpu=workers.gpu)
    actors = min(workers.count, len(texts))
    tasks = actors * math.ceil(len(texts) / (actors * most))
    items = list(texts.items())
    tasks_texts = [items[first::tasks] for first in range(tasks)]
    return _on_actors(_Writer, (folder.uri, folder.name, setup, workers), tasks_texts, workers)


def measure_on_cluster(
    summaries: Sequence[str], documents: Sequence[Document], models: ScoringModels, workers: Workers
) -> list[DocumentMeasures]:
    """Measure on every free CPU, or with models on the workers, which each load them once."""
    bare = (Document(each.id, each.text, each.summary) for each in documents)
    pairs = list(zip(summaries, bare, strict=True))
    count = math.ceil(len(pairs) / (JUDGED_PER_TASK if models.names else MEASURED_PER_TASK))
    tasks = [pairs[first::count] for first in range(count)]
    if models.names:
        results = _on_actors(_Measurer, (models, workers), tasks, workers)
    else:
        results = _results(_dataset(tasks).map_batches(_measure, **_WHOLE_TASKS))
    found = {each.row.id: each for each in with_progress(results, len(pairs))}
    return [found[document.id] for document in documents]


def _on_actors(
    actor: type, arguments: tuple[object, ...], tasks: Sequence[object], workers: Workers
) -> Iterator[Any]:
    """Yield the results of the tasks, from an actor on each worker that there is a task for."""
    size = min(workers.count, len(tasks))
    results = _dataset(tasks).map_batches(
        actor,
        fn_constructor_args=arguments,
        compute=ray.data.ActorPoolStrategy(size=size, max_tasks_in_flight_per_actor=1),
        num_cpus=workers.cpus,
        num_gpus=int(workers.gpu),
        **_WHOLE_TASKS,
    )
    with workers.reporting_waits():
        for result in _results(results):
            if isinstance(result, UserError):
                raise result
            yield result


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


class _Writer:
    def __init__(self, uri: str, name: str, setup: ModelSetup, workers: Workers) -> None:
        self._uri, self._name, self._setup, self._workers = uri, name, setup, workers

    @cached_property
    def _summarizer(self) -> Summarizer:
        try:
            folder = open_model(self._uri)
        except UserError as error:
            raise UserError(f"A worker's node cannot open the model. {error} {_REMEDY}") from error
        if folder.digest != self._setup.digest:
            raise UserError(f"A worker's node has another model as {self._name}. {_REMEDY}")
        use_threads(self._workers.cpus)
        engine = self._setup.engine.model_copy(update={"device": self._workers.device})
        return replace(self._setup, engine=engine).load(folder)

    def __call__(self, table: pa.Table) -> Iterator[pa.Table]:
        [texts] = _unpacked(table)
        try:
            yield from map(_packed, generate(self._summarizer, dict(texts)))
        except UserError as error:  # If raised, it would come with Ray Data's traceback.
            yield _packed(error)


class _Measurer:
    def __init__(self, models: ScoringModels, workers: Workers) -> None:
        self._models, self._workers = models, workers

    @cached_property
    def _scorer(self) -> Scorer:
        try:
            self._models.fetch()
        except UserError as error:
            raise UserError(f"A worker's node cannot open a model. {error} {_REMEDY}") from error
        use_threads(self._workers.cpus)
        return Scorer.load(self._models, self._workers.device)

    def __call__(self, table: pa.Table) -> Iterator[pa.Table]:
        [pairs] = _unpacked(table)
        try:
            for summary, document in pairs:
                yield _packed(measure(summary, document, self._scorer))
        except UserError as error:
            yield _packed(error)


def _measure(table: pa.Table) -> pa.Table:
    [pairs] = _unpacked(table)
    return pa.concat_tables(_packed(measure(*pair)) for pair in pairs)
