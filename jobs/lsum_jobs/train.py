"""Ray Train runs a plan's stages, one after the other on the same workers.

The stages keep their own checkpoints, so workers that Ray restarts simply begin again: they
skip what is finished, and resume the rest.
"""

import logging
import os
import threading
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import Any

import ray

from lsum_core.errors import Diverged, UserError
from lsum_core.storage import Location
from lsum_core.training.events import Event
from lsum_core.training.job import StageJob
from lsum_jobs.cluster import on_this_node
from lsum_jobs.recipe import Compute
from lsum_jobs.resources import Workers

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25


@ray.remote
class Mailbox:
    """Carries events to the driver, and a stop to the workers.

    `ray.train.report` is a barrier that the controller polls, too slow for every step.
    """

    def __init__(self) -> None:
        self._events: list[Event | UserError] = []
        self._stopping = False

    def post(self, event: Event | UserError) -> bool:
        self._events.append(event)
        self._stopping |= isinstance(event, UserError)
        return self._stopping

    def collect(self) -> list[Event | UserError]:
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
) -> None:
    """Train to the end. Ctrl-C saves a checkpoint before it is raised again."""
    mailbox = Mailbox.options(**on_this_node()).remote()  # type: ignore[attr-defined]
    scratch = store / "ray" / uuid.uuid4().hex  # Ray would resume any run of the same name
    fitting = _in_background(_trainer(jobs, compute, workers, scratch, mailbox).fit)
    failure: BaseException | None = None
    finished = False
    while not finished:
        try:
            finished = bool(wait([fitting], POLL_SECONDS).done)
            for event in ray.get(mailbox.collect.remote()):
                if isinstance(event, UserError):
                    failure = failure or event
                else:
                    show(event)
        except KeyboardInterrupt as interrupt:
            if failure:
                raise
            log.info("Saving a checkpoint before stopping. Ctrl-C again stops at once.")
            failure = interrupt
            mailbox.stop.remote()
    scratch.delete()
    if failure:
        raise failure
    fitting.result()


def _in_background(action: Callable[[], object]) -> Future[object]:
    """Off the main thread Ray Train leaves Ctrl-C to us, and a daemon never delays the exit."""
    future: Future[object] = Future()

    def run() -> None:
        try:
            future.set_result(action())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _trainer(
    jobs: Sequence[StageJob], compute: Compute, workers: Workers, scratch: Location, mailbox: Any
) -> Any:
    from ray.train.torch import TorchTrainer
    from ray.train.v2.api.config import FailureConfig, RunConfig, ScalingConfig

    def work() -> None:
        _work(jobs, compute, workers, mailbox)

    return TorchTrainer(
        work,
        scaling_config=ScalingConfig(
            num_workers=workers.count,
            use_gpu=workers.gpu,
            resources_per_worker={"CPU": workers.cpus} | ({"GPU": 1} if workers.gpu else {}),
        ),
        run_config=RunConfig(
            name=scratch.name,
            storage_path=scratch.parent.path,
            storage_filesystem=scratch.filesystem,
            failure_config=FailureConfig(max_failures=compute.max_failures),
            worker_runtime_env={"env_vars": {} if workers.gpu else {"DS_ACCELERATOR": "cpu"}},
        ),
    )


def use_threads(cpus: int, processes: int = 1) -> None:
    """Ray's CPUs are logical, and may exceed the cores."""
    import torch

    torch.set_num_threads(max(1, min(cpus, len(os.sched_getaffinity(0)) // processes)))


def _work(jobs: Sequence[StageJob], compute: Compute, workers: Workers, mailbox: Any) -> None:
    import ray.train.torch

    from lsum_core.training.loop import train_stage
    from lsum_core.training.ranks import on_first_rank

    use_threads(workers.cpus, ray.train.get_context().get_local_world_size())
    device = ray.train.torch.get_device()
    os.environ["LOCAL_RANK"] = str(device.index or 0)  # DeepSpeed takes it for the device's index

    def watcher(event: Event) -> bool:
        return ray.get(mailbox.post.remote(event))

    try:
        for job in jobs:
            if on_first_rank(lambda: ray.get(mailbox.stopping.remote())):
                return
            train_stage(job, compute, device, watcher)
    except UserError as error:
        ray.get(mailbox.post.remote(error))
        # Unless every rank is known to be leaving, only a failure frees those that still wait.
        if workers.count > 1 and not isinstance(error, Diverged):
            raise
