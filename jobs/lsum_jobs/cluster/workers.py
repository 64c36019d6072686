"""How many workers a run gets and what each holds, once the cluster has grown for them."""

import math
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial

from lsum_core.errors import UserError
from lsum_core.settings import DeviceName
from lsum_core.training.job import StageJob
from lsum_jobs.recipes.schema import Compute
from lsum_serve.capacity import Bundle, Capacity
from lsum_serve.gpus import request_nodes
from lsum_serve.scaling import reporting_waits, scale_up

# Nodes cost money, so without compute.workers an autoscaler is asked for no more than these.
MOST_NEW_WORKERS = 8
EXAMPLES_PER_NEW_WORKER = 4  # With fewer in an update, a worker mostly exchanges gradients.
RECIPE_REMEDY = "change compute.workers, compute.cpus_per_worker or compute.device"


@dataclass(frozen=True)
class Workers:
    count: int
    cpus: int  # for each worker
    gpu: bool

    def __str__(self) -> str:
        return f"{self.count} worker(s), each with {self.bundle}"

    @property
    def bundle(self) -> Bundle:
        return Bundle(self.cpus, int(self.gpu))

    @property
    def device(self) -> DeviceName:
        return "gpu" if self.gpu else "cpu"

    def fit_in(self, nodes: Sequence[Bundle]) -> int:
        """Return how many such groups of workers the nodes hold at once."""
        return self.bundle.fit_in(nodes) // self.count

    def reporting_waits(self) -> AbstractContextManager[None]:
        return reporting_waits(self.bundle, f"room for {self}")


def useful_workers(jobs: Sequence[StageJob]) -> int:
    """Return how many workers these stages can keep busy, since they share each update."""
    examples = max((job.settings.batch_size for job in jobs), default=1)
    return min(examples, max(2, examples // EXAMPLES_PER_NEW_WORKER))


def get_workers(
    compute: Compute, useful: int, groups: int = 1, remedy: str = RECIPE_REMEDY
) -> Workers:
    """Grow the cluster if it can grow, and return the workers that the work gets on it.

    Without `compute.workers`, the autoscaler is asked for `useful` of them. A search wants several
    `groups` of workers at once, and gets as many of them as the cluster holds.
    """
    wanted = max(groups, min(useful * groups, MOST_NEW_WORKERS))
    count, cpus = compute.workers or 1, compute.cpus_per_worker or 1
    gpu, _ = request_nodes(compute.device, count, cpus, partial(_ask_for, compute, wanted, groups))
    capacity = Capacity.now()
    if workers := choose_workers(compute, capacity, groups, gpu=gpu):
        return workers
    shortfall = capacity.shortfall(count, Bundle(cpus, int(gpu)), "worker")
    raise UserError(f"{shortfall} Add nodes, or {remedy}.")


def _ask_for(compute: Compute, wanted: int, groups: int, gpu: bool) -> None:
    """Ask for `groups` times `compute.workers`, or else for as many of `wanted` as can be had."""
    least = Workers(compute.workers or wanted, compute.cpus_per_worker or 1, gpu)
    if compute.workers:
        scale_up(least.bundle, [compute.workers] * groups, str(least))
    elif gpu or compute.cpus_per_worker:
        scale_up(least.bundle, [1] * wanted, f"up to {least}")
    else:
        # A CPU worker takes a whole node, whose size is not known yet. Of groups of 1 to `wanted`
        # nodes, the autoscaler starts the largest that it can, and the others fit on its nodes.
        sliver = Bundle(math.floor(100 / wanted) / 100)
        scale_up(sliver, range(1, wanted + 1), f"up to {wanted} node(s) with CPUs", apart=True)


def choose_workers(
    compute: Compute, capacity: Capacity, groups: int = 1, *, gpu: bool
) -> Workers | None:
    """Return a worker for each GPU, or else for each node, or None if the nodes can hold none.

    The CPUs are shared out among the workers, and the workers among the groups.
    """
    least = Bundle(compute.cpus_per_worker or 1, int(gpu))
    # What is free now comes first, so that a run beside a served model need not wait for it.
    for wanted in range(groups, 0, -1):
        for nodes in (capacity.free, capacity.total):
            # An autoscaler has just added the nodes for this work. The others have their own.
            counted = nodes if capacity.may_grow else capacity.total
            per_node = [min(least.fit_in([node]), math.inf if gpu else 1) for node in counted]
            count = compute.workers or max(1, int(sum(per_node)) // groups)
            most = max(int(node.cpus // max(1, node.gpus if gpu else 1)) for node in nodes)
            for cpus in [least.cpus] if compute.cpus_per_worker else range(max(most, 1), 0, -1):
                if (workers := Workers(count, int(cpus), gpu)).fit_in(nodes) >= wanted:
                    return workers
    return None


def use_threads(cpus: int) -> None:
    """Set PyTorch's threads to `cpus`, or fewer if Ray counts more CPUs than this machine has."""
    import ray
    import torch

    nodes = [node for node in ray.nodes() if node["Alive"]]
    here = ray.get_runtime_context().get_node_id()
    address = next(node["NodeManagerAddress"] for node in nodes if node["NodeID"] == here)
    on_this_machine = (node for node in nodes if node["NodeManagerAddress"] == address)
    logical = sum(node["Resources"].get("CPU", 0) for node in on_this_machine)
    # Threads that outnumber the cores wait for each other, and make a step many times slower.
    torch.set_num_threads(max(1, int(cpus * min(1, (os.cpu_count() or 1) / max(logical, 1)))))
