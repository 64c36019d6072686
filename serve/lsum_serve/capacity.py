"""The CPUs and GPUs of the nodes that are up, and how many workers or replicas they hold."""

import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from ray.autoscaler.v2.schema import ClusterStatus

UNLIMITED = 10_000  # This many bundles fit on a node if they reserve nothing.
FIRST_REPORT_SECONDS = 60  # On a new cluster, the autoscaler may start later than the job.


@dataclass(frozen=True)
class Bundle:
    """CPUs and GPUs on one node: what it has, or what one worker or replica reserves there."""

    cpus: float
    gpus: float = 0

    @classmethod
    def of(cls, resources: Mapping[str, float]) -> Self:
        # Ray counts in steps of 0.0001, and its sums of them are not exact.
        return cls(*(round(resources.get(kind, 0), 4) for kind in ("CPU", "GPU")))

    def __str__(self) -> str:
        return f"{self.cpus:g} CPU(s)" + (f" and {self.gpus:g} GPU(s)" if self.gpus else "")

    def resources(self) -> dict[str, float]:
        return {kind: amount for kind, amount in (("CPU", self.cpus), ("GPU", self.gpus)) if amount}

    def fit_in(self, nodes: Iterable["Bundle"]) -> int:
        """Return how many of these bundles the nodes hold at once."""
        return sum(min(_copies(self.cpus, n.cpus), _copies(self.gpus, n.gpus)) for n in nodes)


def _copies(needed: float, present: float) -> int:
    if not needed:
        return UNLIMITED
    whole, rest = divmod(present, 1)
    # A fraction cannot straddle two devices.
    pieces = [1.0] * int(whole) + [rest] if needed < 1 else [present]
    return sum(int(round(piece / needed, 6)) for piece in pieces)


@dataclass(frozen=True)
class Capacity:
    """The cluster's nodes at one moment, without those that an autoscaler might add."""

    node_ids: list[str]
    total: list[Bundle]  # by node
    free: list[Bundle]  # by node
    may_grow: bool  # It has an autoscaler, which may or may not be at its limit.

    @classmethod
    def now(cls) -> Self:
        import ray

        _await_first_report()
        status = cluster_status()
        reports = {node.node_id: node for node in (*status.active_nodes, *status.idle_nodes)}
        alive = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
        # A node that has only just joined has no report yet, and nothing runs on it.
        free = (
            reports[name].available_resources() if name in reports else resources
            for name, resources in alive.items()
        )
        # `ray up` and KubeRay give each node, the head too, an id for their autoscaler to use.
        grows = _has_reported(status) and any(node.instance_id for node in reports.values())
        return cls(list(alive), [*map(Bundle.of, alive.values())], [*map(Bundle.of, free)], grows)

    def __str__(self) -> str:
        cpus, gpus = sum(node.cpus for node in self.total), sum(node.gpus for node in self.total)
        return f"{cpus:g} CPU(s) and {gpus:g} GPU(s)"

    def hosts(self, bundle: Bundle) -> list[str]:
        """Return the ids of the nodes that are large enough for a bundle, however full they are."""
        nodes = zip(self.node_ids, self.total, strict=True)
        return [name for name, node in nodes if bundle.fit_in([node])]

    def shortfall(self, count: int, bundle: Bundle, what: str) -> str:
        """Return the sentence that tells a user that so many bundles will never fit."""
        growth = ", and its autoscaler starts no nodes for them" if self.may_grow else ""
        return (
            f"This needs {count} {what}(s), each with {bundle}, but the cluster has only {self} on "
            f"{len(self.total)} node(s){growth}."
        )


def cluster_status() -> "ClusterStatus":
    """Return what `ray status` prints. Every cluster answers, with or without an autoscaler."""
    import ray
    from ray.autoscaler.v2.sdk import get_cluster_status

    return get_cluster_status(ray.get_runtime_context().gcs_address)


def _has_reported(status: "ClusterStatus") -> bool:
    return status.stats.autoscaler_version != "0"


@cache
def _await_first_report() -> None:
    """Wait for an autoscaler, if `ray up` or KubeRay has told the head that it has one."""
    if os.environ.get("RAY_enable_autoscaler_v2") in ("1", "true"):  # noqa: SIM112
        deadline = time.monotonic() + FIRST_REPORT_SECONDS
        while not _has_reported(cluster_status()) and time.monotonic() < deadline:
            time.sleep(1)


def unreserved_on(*node_ids: str) -> dict[str, Any]:
    """Return options for a task or actor that runs on one of these nodes, however full it is."""
    where = {"ray.io/node-id": node_ids[0] if len(node_ids) == 1 else f"in({','.join(node_ids)})"}
    return {"num_cpus": 0, "label_selector": where} if node_ids else {"num_cpus": 0}
