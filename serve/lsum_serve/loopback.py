"""Keeps a replica's gRPC port on loopback, when its Ray node is on loopback."""

from typing import Any

import ray

from lsum_serve.access import is_loopback


def bind_replica_to_loopback() -> None:
    """Make Serve bind this replica's port to loopback. Call it in the deployment's constructor."""
    # After the constructor, Serve opens the port on every interface, and has no setting for that.
    # So the one function by which it binds is replaced. A test checks the sockets.
    from ray.serve._private import replica

    if is_loopback(host := ray.util.get_node_ip_address()):
        bind = replica.add_port_to_grpc_server

        def on_loopback(server: Any, address: str) -> int:
            return bind(server, address.replace("[::]", f"[{host}]" if ":" in host else host))

        replica.add_port_to_grpc_server = on_loopback
