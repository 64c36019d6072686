"""How many workers a run gets and what each holds, from what the cluster has or can start."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from lsum_core.errors import UserError
from lsum_jobs.recipe import Compute


@dataclass(frozen=True)
class Node:
    cpus: int
    gpus: int

    def room(self, cpus: int, gpu: bool) -> int:
        return min(self.cpus // cpus, self.gpus) if gpu else self.cpus // cpus


@dataclass(frozen=True)
class Capacity:
    free: Sequence[Node]
    alive: Sequence[Node]
    possible: Sequence[Node]  # with all that the autoscaler may start


@dataclass(frozen=True)
class Workers:
    count: int
    cpus: int  # each
    gpu: bool

    def fit_in(self, nodes: Sequence[Node]) -> int:
        """How many such groups the nodes hold at once."""
        return sum(node.room(self.cpus, self.gpu) for node in nodes) // self.count


def cluster_capacity() -> Capacity:
    from lsum_serve.room import Room

    def whole(nodes: Iterable[Mapping[str, float]]) -> list[Node]:
        return [Node(int(node.get("CPU", 0)), int(node.get("GPU", 0))) for node in nodes]

    room = Room.of_cluster()
    return Capacity(whole(room.free), whole(room.alive.values()), whole(room.possible))


def use_threads(cpus: int) -> None:
    """Take the share of this node's cores that `cpus` is of its logical CPUs, if those are more.

    Threads that outnumber the cores wait for each other, and make a step many times slower.
    """
    import ray
    import torch

    here = ray.get_runtime_context().get_node_id()
    logical = next(node["Resources"]["CPU"] for node in ray.nodes() if node["NodeID"] == here)
    torch.set_num_threads(max(1, int(cpus * min(1, (os.cpu_count() or 1) / logical))))


def choose_workers(compute: Compute, capacity: Capacity, groups: int = 1) -> Workers:
    """A worker for each GPU, or else for each node, with the CPUs shared out among them.

    A search asks for several `groups` at once, and gets that much room if the cluster has it.
    """
    has_gpus = any(node.gpus for node in capacity.possible)
    gpu = has_gpus if compute.device == "auto" else compute.device == "gpu"
    default = sum(node.gpus if gpu else node.cpus > 0 for node in capacity.alive)
    count = compute.workers or max(1, default // groups)

    # Best of all is what is free now, so that a run beside a served model need not wait for it.
    for wanted in range(groups, 0, -1):
        for nodes in (capacity.free, capacity.alive, capacity.possible):
            most = max(
                (node.cpus // (max(1, node.gpus) if gpu else 1) for node in nodes), default=0
            )
            choices = [compute.cpus_per_worker] if compute.cpus_per_worker else range(most, 0, -1)
            for cpus in [*choices, compute.cpus_per_worker or 1]:
                if (workers := Workers(count, cpus, gpu)).fit_in(nodes) >= wanted:
                    return workers

    cpus = compute.cpus_per_worker or 1
    has = [sum(getattr(node, kind) for node in capacity.possible) for kind in ("cpus", "gpus")]
    raise UserError(
        f"The recipe needs {count} worker(s), each with {cpus} CPU(s){' and a GPU' * gpu}, but "
        f"the cluster can get only {has[0]} CPU(s) and {has[1]} GPU(s). Add nodes, or change "
        "compute.workers, compute.cpus_per_worker or compute.device."
    )
