"""What a training worker does: it loads its libraries, and trains each stage in turn."""

import errno
import gc
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from importlib import import_module
from typing import TYPE_CHECKING, Any

import ray

from lsum_core.errors import Diverged, Failure
from lsum_core.training.events import Event
from lsum_core.training.job import StageJob
from lsum_core.training.settings import HUGE_PAGES
from lsum_jobs.cluster.workers import Workers, use_threads
from lsum_jobs.recipes.schema import Compute

if TYPE_CHECKING:
    import torch

# DeepSpeed and tensorboardX import these if they are installed, for features that lsum does not
# use. Together they take over two seconds.
UNUSED_LIBRARIES = ("mlflow", "boto3")


def runtime_env(workers: Workers) -> dict[str, Any]:
    return {"env_vars": {} if workers.gpu else {"DS_ACCELERATOR": "cpu"} | HUGE_PAGES}


def work(
    jobs: Sequence[StageJob],
    compute: Compute,
    workers: Workers,
    mailbox: Any,
    process_group: Callable[..., AbstractContextManager["torch.device"]],
) -> None:
    _import_training()
    use_threads(workers.cpus)
    with process_group(gpu=workers.gpu) as device:
        _train(jobs, compute, device, mailbox)


def _import_training() -> None:
    """Import the loop and transformers, and keep what they make out of every garbage collection."""
    hidden: dict[str, Any] = {name: None for name in UNUSED_LIBRARIES if name not in sys.modules}
    sys.modules.update(hidden)  # Python takes None to mean that a module is not installed.
    gc.disable()
    try:
        import_module("lsum_core.training.loop")
        import_module("transformers.modeling_utils")
    finally:
        gc.freeze()
        gc.enable()
        for name in hidden:
            del sys.modules[name]


def _train(
    jobs: Sequence[StageJob], compute: Compute, device: "torch.device", mailbox: Any
) -> None:
    from lsum_core.training.loop import train_stage
    from lsum_core.training.ranks import on_first_rank

    def watcher(event: Event) -> bool:
        return ray.get(mailbox.post.remote(event))

    try:
        for job in jobs:
            if on_first_rank(lambda: ray.get(mailbox.stopping.remote())):
                return
            train_stage(job, compute, device, watcher)
    except Diverged as error:  # Every rank raises this at once, so none is left waiting.
        ray.get(mailbox.post.remote(error))
    except (Failure, OSError) as error:
        if isinstance(error, Failure):
            ray.get(mailbox.post.remote(error))
        elif error.errno in (errno.ENOSPC, errno.EDQUOT):  # Others may pass, so Ray retries.
            full = f"The disk is full ({error}). Free some space, and the same command resumes."
            ray.get(mailbox.post.remote(Failure(full)))
        raise  # Other ranks may be waiting for this one, and only a failure frees them.
