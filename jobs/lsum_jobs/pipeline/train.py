"""Ray runs a plan's stages, one after the other on the same workers.

The stages keep their own checkpoints, so workers that Ray restarts simply begin again: they
skip what is finished, and resume the rest.
"""

import logging
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import Any

import ray

from lsum_core.errors import Failure
from lsum_core.storage import Location
from lsum_core.training.events import Event, Warned
from lsum_core.training.job import StageJob
from lsum_jobs.cluster.connection import last_line, on_this_node
from lsum_jobs.cluster.workers import Workers
from lsum_jobs.pipeline.process_group import group_of_one, process_group
from lsum_jobs.pipeline.worker import runtime_env, work
from lsum_jobs.recipes.schema import Compute

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5  # Progress looks live at this pace, and the driver stays nearly idle.


@ray.remote
class Mailbox:
    """Carries events to the driver, and a stop to the workers.

    `ray.train.report` is a barrier that the controller polls, too slow for every step.
    """

    def __init__(self) -> None:
        self._events: list[Event | Failure] = []
        self._stopping = False

    def post(self, event: Event | Failure) -> bool:
        self._events.append(event)
        self._stopping |= isinstance(event, Failure)
        return self._stopping

    def collect(self) -> list[Event | Failure]:
        events, self._events = self._events, []
        return events

    def stop(self) -> None:
        self._stopping = True

    def stopping(self) -> bool:
        return self._stopping


def train(
    jobs: Sequence[StageJob],
    compute: Compute,
    workers: Workers,
    store: Location,
    show: Callable[[Event], None],
    *,
    alone: bool,
) -> None:
    """Train these stages to their end. On Ctrl-C, save a checkpoint and then raise it again.

    A worker that is `alone` on an embedded Ray has no group to form and no node to lose. It is a
    plain task, since Ray Train's six helper processes would double the wait for the first update.
    """
    mailbox = Mailbox.options(**on_this_node()).remote()  # type: ignore[attr-defined]
    scratch = store / "ray" / uuid.uuid4().hex  # Ray would resume any run of the same name.
    fitting: _Alone | AsyncResult[Any]
    if alone:
        fitting = _Alone(jobs, compute, workers, mailbox)
    else:
        background = ThreadPool(1)  # In its daemon thread Ray cannot catch Ctrl-C or delay an exit.
        fitting = background.apply_async(_trainer(jobs, compute, workers, scratch, mailbox).fit)
        background.close()
    failure: BaseException | None = None
    started = finished = False
    while not finished:
        try:
            fitting.wait(POLL_SECONDS)
            finished = fitting.ready()
            for event in ray.get(mailbox.collect.remote()):
                if isinstance(event, Failure):
                    failure = failure or event
                elif not (failure and isinstance(event, Warned)):
                    started = True
                    show(event)
        except KeyboardInterrupt as interrupt:
            if failure or not started:
                raise
            log.info("Saving a checkpoint before stopping. Ctrl-C again stops at once.")
            failure = interrupt
            mailbox.stop.remote()
    with suppress(OSError):
        scratch.delete()
    if failure:
        raise failure
    try:
        fitting.get()
    except Exception as error:
        raise Failure(
            f"Training gave up, with compute.max_failures at {compute.max_failures}. "
            f"{last_line(error)} If workers are killed for their memory, lower "
            "compute.micro_batch_tokens. The same command resumes; Ray's logs have the rest."
        ) from error


class _Alone:
    """Training as one task, which starts again if it fails. It is polled like an `AsyncResult`."""

    def __init__(
        self, jobs: Sequence[StageJob], compute: Compute, workers: Workers, mailbox: Any
    ) -> None:
        task = ray.remote(
            num_cpus=workers.cpus,
            num_gpus=int(workers.gpu),
            runtime_env=runtime_env(workers),
            max_calls=1,  # The process ends with the task, and so frees its memory.
            max_retries=0,  # Ray would not say why it tries again.
        )(work)
        self._start = partial(task.remote, jobs, compute, workers, mailbox, group_of_one)
        self._mailbox, self._restarts_left = mailbox, compute.max_failures
        self._attempt, self._is_over = self._start(), False

    def wait(self, seconds: float) -> None:
        try:
            ray.get(self._attempt, timeout=seconds)
        except ray.exceptions.GetTimeoutError:
            return
        except ray.exceptions.RayError as error:
            is_stopping = ray.get(self._mailbox.post.remote(Warned("worker 0", last_line(error))))
            if self._restarts_left and not is_stopping:
                self._restarts_left -= 1
                self._attempt = self._start()
                return
        self._is_over = True

    def ready(self) -> bool:
        return self._is_over

    def get(self) -> None:
        ray.get(self._attempt)


def scaling_config(workers: Workers) -> Any:
    from ray.train import ScalingConfig

    resources = {"CPU": workers.cpus} | ({"GPU": 1} if workers.gpu else {})
    return ScalingConfig(
        num_workers=workers.count, use_gpu=workers.gpu, resources_per_worker=resources
    )


def _trainer(
    jobs: Sequence[StageJob], compute: Compute, workers: Workers, scratch: Location, mailbox: Any
) -> Any:
    from ray.train.backend import Backend, BackendConfig
    from ray.train.v2.api.callback import UserCallback
    from ray.train.v2.api.config import FailureConfig, RunConfig
    from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

    class SharedGpusBackend(Backend):
        """Lets each worker see the GPUs of its node's other workers, which NCCL copies to."""

        share_cuda_visible_devices = True

    class SharedGpus(BackendConfig):
        backend_cls = SharedGpusBackend

    class TellOfFailures(UserCallback):
        def after_exception(self, run_context: Any, worker_exceptions: dict[int, Any]) -> None:
            rank = min(worker_exceptions)
            mailbox.post.remote(Warned(f"worker {rank}", last_line(worker_exceptions[rank])))

    return DataParallelTrainer(
        lambda: work(jobs, compute, workers, mailbox, process_group),
        backend_config=SharedGpus(),
        scaling_config=scaling_config(workers),
        run_config=RunConfig(  # type: ignore[arg-type]
            name=scratch.name,
            storage_path=scratch.parent.path,
            storage_filesystem=scratch.filesystem,
            failure_config=FailureConfig(max_failures=compute.max_failures),
            callbacks=[TellOfFailures()],
            worker_runtime_env=runtime_env(workers),
        ),
    )
