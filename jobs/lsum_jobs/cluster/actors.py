"""Python tasks on Ray Data. The tasks and their results pass through the driver alone."""

import logging
import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import ray.data
from ray.data.block import BlockMetadata

from lsum_core.errors import Failure
from lsum_jobs.cluster.workers import Workers

Work = Callable[[Any], Iterable[object]]  # It yields a task's results.

QUEUED_BYTES = 8 << 20  # of streamed tasks, for each worker
_WHOLE_TASKS: dict[str, Any] = {"batch_size": 1, "batch_format": "pyarrow"}


def on_actors(work: Work, tasks: Sequence[object], workers: Workers) -> Iterator[Any]:
    """Yield results as they come. Each worker has one copy of `work` for all its tasks."""
    return _mapped_on_actors(work, _dataset(tasks), len(tasks), workers)


def streamed_to_actors(
    work: Work, tasks: Callable[[], Iterable[object]], count: int, workers: Workers
) -> Iterator[Any]:
    """Do as `on_actors` does with `count` tasks, which are made on this node as they are needed.

    A lost worker raises, since Ray would wait for ever to restart it on a node that is gone.
    """
    stream = ray.data.read_datasource(_Stream(tasks), num_cpus=0, override_num_blocks=1)
    # Without a limit the tasks, which are made faster than they are done, would fill the store.
    limit = ray.data.ExecutionResources.for_limits(object_store_memory=QUEUED_BYTES * workers.count)
    stream.context.execution_options.resource_limits = limit
    # This release of Ray deprecates the option, and has no other name for it.
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
    return _mapped_on_actors(work, _quiet(stream), count, workers, max_restarts=0)


def _mapped_on_actors(
    work: Work, tasks: ray.data.Dataset, count: int, workers: Workers, **options: Any
) -> Iterator[Any]:
    size = min(workers.count, count)
    results = tasks.map_batches(
        _Actor,
        fn_constructor_args=(work,),
        compute=ray.data.ActorPoolStrategy(size=size, max_tasks_in_flight_per_actor=1),
        num_cpus=workers.cpus,
        num_gpus=int(workers.gpu),
        **_WHOLE_TASKS,
        **options,
    )
    with workers.reporting_waits():
        yield from _results(results)


def on_free_cpus(work: Work, tasks: Sequence[object]) -> Iterator[Any]:
    return _results(_dataset(tasks).map_batches(partial(_run, work=work), **_WHOLE_TASKS))


class _Stream(ray.data.Datasource):
    def __init__(self, tasks: Callable[[], Iterable[object]]) -> None:
        super().__init__()
        self._tasks = tasks

    @property
    def supports_distributed_reads(self) -> bool:
        return False

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(self, parallelism: int, *_: Any, **__: Any) -> list[ray.data.ReadTask]:
        unknown = BlockMetadata(num_rows=None, size_bytes=None, input_files=None, exec_stats=None)
        tasks = self._tasks
        return [ray.data.ReadTask(lambda: map(_packed, tasks()), unknown)]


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
    return _quiet(ray.data.from_arrow(list(map(_packed, tasks))))


def _quiet(dataset: ray.data.Dataset) -> ray.data.Dataset:
    # Whatever stops the work is raised, and so needs no log with its traceback.
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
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
