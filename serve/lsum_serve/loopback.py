"""Keeps a replica's own port on loopback, where its node is."""

from typing import Any

import ray

from lsum_serve.access import is_loopback


def bind_replica_to_loopback() -> None:
    """Call this in a deployment's constructor, after which Serve opens the port.

    Serve opens a gRPC port for each replica on every interface, and has no setting for that. So
    the one function by which it binds is replaced. A test reads the sockets, to see that it holds.
    """
    from ray.serve._private import replica

    if is_loopback(host := ray.util.get_node_ip_address()):
        bind = replica.add_port_to_grpc_server

        def on_loopback(server: Any, address: str) -> int:
            return bind(server, address.replace("[::]", f"[{host}]" if ":" in host else host))

        replica.add_port_to_grpc_server = on_loopback
