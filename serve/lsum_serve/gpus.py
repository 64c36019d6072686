"""Whether PyTorch can use the GPUs that Ray counts. Only a process on their node can tell."""

import logging
from dataclasses import dataclass

from lsum_core.errors import UserError
from lsum_core.settings import DeviceName
from lsum_serve.capacity import Bundle, Capacity, unreserved_on
from lsum_serve.scaling import scale_up

log = logging.getLogger(__name__)

ONE_GPU = Bundle(cpus=0, gpus=1)


@dataclass(frozen=True)
class Gpu:
    memory: int  # in bytes
    has_bf16: bool


def look_for_a_gpu(count: int, bundle: Bundle) -> None:
    """Ask for a single GPU, if a request for `count` such bundles has brought none.

    A request that is too large must end in an error, and not in a cluster's GPUs going unused.
    """
    was_large = count > 1 or bundle.cpus > 1 or bundle.gpus > 1
    if was_large and not Capacity.now().hosts(ONE_GPU):
        scale_up(ONE_GPU, [1], "a GPU, if the cluster can get one")


def usable_gpu(capacity: Capacity, device: DeviceName) -> Gpu | None:
    """Return the smallest GPU of the nodes that are up, or None if the work is for their CPUs.

    A GPU that cannot be used is an error under `gpu`, and a warning under `auto`.
    """
    import ray

    if device == "cpu":
        return None
    # With max_calls the process ends, and leaves nothing of PyTorch's on the node.
    inspect = ray.remote(max_calls=1)(_inspect)
    hosts = capacity.hosts(ONE_GPU)
    found = ray.get([inspect.options(**unreserved_on(host)).remote() for host in hosts])
    if problems := [each for each in found if isinstance(each, str)]:
        cause = f"Ray counts GPUs on {len(problems)} node(s) where PyTorch cannot use them."
        if device == "gpu":
            raise UserError(f"{cause} {problems[0]}")
        log.warning("%s %s Until then, the CPUs do the work.", cause, problems[0])
        return None
    gpus = (each for each in found if isinstance(each, Gpu))
    return min(gpus, key=lambda gpu: gpu.memory, default=None)


def _inspect() -> Gpu | str:
    import torch

    from lsum_core.devices import bf16_is_fast, gpu_problem

    gpu = torch.device("cuda")
    return gpu_problem() or Gpu(torch.cuda.get_device_properties(0).total_memory, bf16_is_fast(gpu))
