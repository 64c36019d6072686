"""What a replica reserves, and how many replicas the cluster has room for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import ray
from ray._private import state  # no public call gives a node's free share, or the maximum

from lsum_serve.settings import ServeSettings

MOST_DEFAULT_CPUS = 8  # on a large machine, leave the rest to training
UNLIMITED = 10_000  # stands for "no maximum", of nodes or of replicas

Resources = Mapping[str, float]


@dataclass(frozen=True)
class Share:
    """One replica's part of a node."""

    cpus: float
    gpus: float

    def fit_in(self, nodes: Iterable[Resources]) -> int:
        return sum(
            min(_times(self.cpus, node.get("CPU", 0)), _times(self.gpus, node.get("GPU", 0)))
            for node in nodes
        )

    def reserved(self) -> dict[str, Any]:
        return {"num_cpus": self.cpus, "num_gpus": self.gpus}


def _times(needed: float, present: float) -> int:
    if not needed:
        return UNLIMITED
    whole, rest = divmod(present, 1)
    # A fraction cannot straddle two devices.
    pieces = [1.0] * int(whole) + [rest] if needed < 1 else [present]
    return sum(int(round(piece / needed, 6)) for piece in pieces)


@dataclass(frozen=True)
class Room:
    alive: Mapping[str, Resources]  # by node id
    free: list[Resources]
    possible: list[Resources]  # with all that the autoscaler may start

    @classmethod
    def of_cluster(cls) -> Self:
        alive = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
        autoscaler = state.state.get_cluster_config()
        startable = [
            group.resources
            for group in (autoscaler.node_group_configs if autoscaler else ())
            for _ in range(group.max_count if group.max_count >= 0 else UNLIMITED)
        ]
        free = list(state.available_resources_per_node().values())
        return cls(alive, free, startable or list(alive.values()))

    def share(self, settings: ServeSettings) -> Share:
        """Unless told otherwise: a GPU if there is any, or else as many CPUs as can be had."""
        gpus = settings.gpus
        if gpus is None:
            gpus = 1 if any(node.get("GPU") for node in self.possible) else 0
        if settings.cpus is not None:
            return Share(settings.cpus, gpus)
        for cpus in range(1 if gpus else MOST_DEFAULT_CPUS, 1, -1):
            if Share(cpus, gpus).fit_in(self.possible) >= settings.most_replicas:
                return Share(cpus, gpus)
        return Share(1, gpus)

    def spare(self, share: Share) -> int:
        """How many more replicas could start, on free resources or on new nodes."""
        on_new_nodes = share.fit_in(self.possible) - share.fit_in(self.alive.values())
        return share.fit_in(self.free) + max(0, on_new_nodes)

    def unreserved(self, share: Share) -> dict[str, Any]:
        """Options for a short stay on a node fit for a replica, however full that node is."""
        hosts = [name for name, node in self.alive.items() if share.fit_in([node])]
        where = {"label_selector": {"ray.io/node-id": f"in({','.join(hosts)})"}} if hosts else {}
        return {"num_cpus": 0, "num_gpus": 0, **where}
