"""Choosing between a cluster's GPUs and its CPUs, for workers and for replicas alike."""

import logging
from collections.abc import Callable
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


def request_nodes(
    device: DeviceName, count: int, cpus: float, ask: Callable[[bool], None], *, keep: bool = False
) -> tuple[bool, Gpu | None]:
    """Ask for GPU nodes or else CPU nodes, and return whether to reserve GPUs, and a usable one.

    `ask(gpu)` grows the cluster for `count` workers or replicas with `cpus` CPUs each. With `keep`,
    as under device `gpu`, the work reserves GPUs even if no usable one is found.
    """
    gpu, keep = None, keep or device == "gpu"
    if device != "cpu":
        ask(True)
        # A request that is too large must end in an error, and not in the GPUs going unused.
        if not keep and (count > 1 or cpus > 1) and not Capacity.now().hosts(ONE_GPU):
            scale_up(ONE_GPU, [1], "a GPU, if the cluster can get one")
        gpu = _usable_gpu(device)
    if not (reserves_gpus := keep or gpu is not None):
        ask(False)
    return reserves_gpus, gpu


def _usable_gpu(device: DeviceName) -> Gpu | None:
    """Return the smallest GPU of the nodes that are up, or None if PyTorch cannot use them all."""
    import ray

    # Only a process on the node can tell. With max_calls it ends, and leaves no PyTorch there.
    inspect = ray.remote(max_calls=1)(_inspect)
    hosts = Capacity.now().hosts(ONE_GPU)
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
