"""Joins the Ray cluster in RAY_ADDRESS, which a submitted job has set, or starts its own Ray."""

import logging
import os
import secrets
import signal
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from lsum_core.errors import Failure, UserError
from lsum_core.storage import Location
from lsum_serve.capacity import unreserved_on

# Workers' output stays in Ray's log files. What a user needs of it comes as events and errors.
_QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}
_OWN_TOKEN = secrets.token_hex(32)  # Given no token, an embedded Ray writes one to the user's home.
# Ray's bookkeeping takes an eighth of a core, and whenever that displaces one of a model's threads,
# the others wait. One node with no dashboard needs little of it.
_LESS_BOOKKEEPING = {
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.5",
    "RAY_raylet_report_resources_period_milliseconds": "1000",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_event_stats": "0",
}
# The workers of one machine need no other interface, whatever the environment says.
_ON_LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
EXIT_SECONDS = 2  # Ray's workers get this long to end by themselves, once Ray has stopped.

_dashboard_address: str | None = None  # Ray tells it only to whoever connects.


def is_embedded() -> bool:
    return not os.environ.get("RAY_ADDRESS")


@contextmanager
def connected(**embedded_options: Any) -> Iterator[None]:
    """Connect to Ray for the block. Enter it before `import ray`, which reads the settings."""
    global _dashboard_address
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if is_embedded():
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # This keeps Ray on loopback.
        os.environ.update(_ON_LOOPBACK)
        os.environ.setdefault("RAY_AUTH_TOKEN", _OWN_TOKEN)
        if "_metrics_export_port" in embedded_options:
            os.environ["RAY_enable_metrics_collection"] = "1"  # noqa: SIM112
        if not embedded_options.get("include_dashboard"):
            for name, value in _LESS_BOOKKEEPING.items():
                os.environ.setdefault(name, value)
    import ray

    if ray.is_initialized():  # The caller has connected, so the caller will disconnect.
        yield
        return
    with tempfile.TemporaryDirectory(prefix="lsum-") as scratch:
        own: list[psutil.Process] = []
        try:
            if is_embedded():
                others = psutil.Process().children()
                context = _start(Path(scratch), embedded_options)
                own = [child for child in psutil.Process().children() if child not in others]
            else:
                context = _join()
            _dashboard_address = context.dashboard_url
            # `ray job stop` and Kubernetes send SIGTERM, which should do what Ctrl-C does.
            if threading.current_thread() is threading.main_thread():  # No other may set a handler.
                signal.signal(signal.SIGTERM, signal.default_int_handler)
            yield
        except ray.exceptions.RayError as error:
            if isinstance(error, Failure | OSError):  # Ray keeps the type of a task's own error.
                raise
            raise Failure(f"A Ray task failed. {last_line(error)}") from error
        finally:
            _shut_down(own)


def _shut_down(started: list[psutil.Process]) -> None:
    """Leave Ray, and end what is left of the processes that were started for it.

    Ray ends its own servers, and trusts their workers to notice. A busy one sometimes does not.
    """
    import ray

    family = list(started)
    for process in started:
        with suppress(psutil.NoSuchProcess):
            family += process.children(recursive=True)
    try:
        ray.shutdown()
        psutil.wait_procs(family, EXIT_SECONDS)
    finally:
        for process in family:
            with suppress(psutil.NoSuchProcess):  # psutil also sees if the id is another's by now.
                process.kill()


def dashboard() -> str | None:
    """Return the dashboard's address, with its token if lsum made that and nobody else knows it."""
    token = f" (token {_OWN_TOKEN})" if os.environ.get("RAY_AUTH_TOKEN") == _OWN_TOKEN else ""
    return f"http://{_dashboard_address}{token}" if _dashboard_address else None


def last_line(error: BaseException) -> str:
    """Return the one useful line of a Ray error, which may hold a traceback or many paragraphs."""
    if failures := getattr(error, "worker_failures", None):
        return last_line(failures[min(failures)])
    if "Traceback" in str(error):
        return str(error).strip().splitlines()[-1]
    return str(error).strip().partition("\n")[0] or type(error).__name__


def on_this_node() -> dict[str, Any]:
    """Return Ray options that keep a small helper on the driver's node, and off any spot node."""
    import ray

    return unreserved_on(ray.get_runtime_context().get_node_id())


def not_shared(folder: Location) -> UserError:
    return UserError(
        f"The cluster's nodes do not share {folder}. Give --out a folder that every node has, or "
        "an s3:// URI."
    )


def require_lasting(out: Location) -> None:
    if "/runtime_resources/working_dir_files/" in out.path:
        raise UserError(
            f"{out} is in a job's temporary folder, which Ray deletes. Give --out an absolute path "
            "or a URI."
        )


def require_shared(folder: Location) -> None:
    """Refuse a local folder that other nodes cannot see, since what they wrote would be lost."""
    import ray

    here = ray.get_runtime_context().get_node_id()
    others = [node for node in ray.nodes() if node["Alive"] and node["NodeID"] != here]
    if not (folder.is_local and others):
        return
    (marker := folder / f".{secrets.token_hex(8)}").write_bytes(b"")
    sees = ray.remote(lambda: marker.is_file())
    try:
        for node in others:
            if not ray.get(sees.options(**unreserved_on(node["NodeID"])).remote()):
                raise not_shared(folder)
    finally:
        marker.delete()


def _start(private_home: Path, options: dict[str, Any]) -> Any:
    import ray

    # A Ray head asks the clouds' metadata addresses where it is, even with usage statistics off,
    # unless its home holds this file. Workers get the real home back, for caches and credentials.
    (private_home / "ray_bootstrap_config.yaml").write_text("{}")
    home = str(Path.home())
    os.environ["HOME"] = str(private_home)
    # Ray Train frees a stopped trial's workers after asking the state API. Given no address, it
    # would ask the last cluster that `ray start` made on this machine, alive or not.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = os.environ["RAY_GCS_SERVER_PORT"] = str(probe.getsockname()[1])
    environment = {"HOME": home, "RAY_API_SERVER_ADDRESS": f"127.0.0.1:{port}"}
    try:
        defaults: dict[str, Any] = {
            "include_dashboard": False,
            "runtime_env": {"env_vars": environment},
        }
        return ray.init("local", **(_QUIET | defaults | options))
    finally:
        os.environ["HOME"] = home
        del os.environ["RAY_GCS_SERVER_PORT"]


def _join() -> Any:
    import ray

    address = os.environ["RAY_ADDRESS"]
    if "://" in address:
        raise UserError(
            f"RAY_ADDRESS is {address}, and lsum must run on one of the cluster's nodes. Send the "
            "command with `ray job submit`, or unset RAY_ADDRESS for an embedded Ray."
        )
    try:
        return ray.init(**_QUIET)
    except (ConnectionError, ray.exceptions.AuthenticationError) as error:
        raise UserError(f"Cannot join the Ray cluster at {address}: {error}") from error
