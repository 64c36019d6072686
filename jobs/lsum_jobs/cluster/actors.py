"""Python tasks on Ray Data. The tasks and their results pass through the driver alone."""

import logging
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import ray.data

from lsum_core.errors import Failure
from lsum_jobs.cluster.workers import Workers

Work = Callable[[Any], Iterable[object]]  # It yields a task's results.

_WHOLE_TASKS: dict[str, Any] = {"batch_size": 1, "batch_format": "pyarrow"}


def on_actors(work: Work, tasks: Sequence[object], workers: Workers) -> Iterator[Any]:
    """Yield results as they come. Each worker has one copy of `work` for all its tasks."""
    size = min(workers.count, len(tasks))
    results = _dataset(tasks).map_batches(
        _Actor,
        fn_constructor_args=(work,),
        compute=ray.data.ActorPoolStrategy(size=size, max_tasks_in_flight_per_actor=1),
        num_cpus=workers.cpus,
        num_gpus=int(workers.gpu),
        **_WHOLE_TASKS,
    )
    with workers.reporting_waits():
        yield from _results(results)


def on_free_cpus(work: Work, tasks: Sequence[object]) -> Iterator[Any]:
    return _results(_dataset(tasks).map_batches(partial(_run, work=work), **_WHOLE_TASKS))


class _Actor:
    def __init__(self, work: Work) -> None:
        self._work = work

    def __call__(self, table: pa.Table) -> Iterator[pa.Table]:
        yield from _run(table, self._work)


def _run(table: pa.Table, work: Work) -> Iterator[pa.Table]:
    [task] = _unpacked(table)
    try:
        yield from map(_packed, work(task))
    except Failure as error:  # If raised, it would come with Ray Data's traceback.
        yield _packed(error)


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
        for result in _unpacked(table):
            if isinstance(result, Failure):
                raise result
            yield result


def _packed(value: object) -> pa.Table:
    return pa.table({"value": [pickle.dumps(value)]})


def _unpacked(table: pa.Table) -> list[Any]:
    return [pickle.loads(row["value"]) for row in table.to_pylist()]
