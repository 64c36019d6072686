"""PyTorch's process group among Ray Train's workers, or of a worker that is alone.

Ray's own PyTorch backend leaves the rendezvous to PyTorch, whose store listens on every interface
and asks for no token. Here it listens on the node's address alone: loopback, on an embedded Ray.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import torch

TIMEOUT = timedelta(minutes=30)  # for any exchange between workers, as in Ray's own backend


@contextmanager
def process_group(*, gpu: bool) -> Iterator["torch.device"]:
    """Join the other workers, over NCCL or gloo, and yield this worker's device."""
    import ray.train.torch
    import torch
    import torch.distributed as dist
    from ray.train.collective import broadcast_from_rank_zero

    context = ray.train.get_context()
    rank, ranks = context.get_world_rank(), context.get_world_size()
    device = ray.train.torch.get_device() if gpu else torch.device("cpu")
    if rank == 0:
        host = ray.util.get_node_ip_address()
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, 0), family=family)
        host, port = broadcast_from_rank_zero(listener.getsockname()[:2])
        store = dist.TCPStore(host, port, ranks, True, TIMEOUT, master_listen_fd=listener.detach())
    else:
        host, port = broadcast_from_rank_zero(None)
        store = dist.TCPStore(host, port, ranks, False, TIMEOUT)
    with _joined(store, rank, ranks, device):
        yield device


@contextmanager
def group_of_one(*, gpu: bool) -> Iterator["torch.device"]:
    """Yield the device of a Ray task, which sees no GPU but its own."""
    import torch
    import torch.distributed as dist

    device = torch.device("cuda:0" if gpu else "cpu")
    with _joined(dist.HashStore(), 0, 1, device):
        yield device


@contextmanager
def _joined(store: Any, rank: int, ranks: int, device: "torch.device") -> Iterator[None]:
    import torch
    import torch.distributed as dist

    os.environ.update(
        RANK=str(rank),
        WORLD_SIZE=str(ranks),
        LOCAL_RANK=str(device.index or 0),  # DeepSpeed takes this for the device's index.
    )
    if gpu := device.type == "cuda":
        torch.cuda.set_device(device)
        os.environ.setdefault("TORCH_NCCL_ASYNC_ERROR_HANDLING", "1")  # A time-out ends the worker.
    backend = "nccl" if gpu else "gloo"
    dist.init_process_group(backend, store=store, rank=rank, world_size=ranks, timeout=TIMEOUT)
    yield
    # After a failure this could wait for the other workers, and Ray ends them all anyway.
    dist.destroy_process_group()
