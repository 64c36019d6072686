"""`lsum serve` and `lsum deploy`: what can be checked before Ray starts, and their lifetimes."""

import logging
import signal
import socket
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from io import StringIO
from typing import TextIO

from pydantic import ValidationError

from lsum_core.errors import UserError
from lsum_core.models.folder import open_model
from lsum_jobs.cluster import connected, is_embedded
from lsum_serve.settings import ServeSettings

HOST = "127.0.0.1"
DEFAULT_PORT = 8000

log = logging.getLogger(__name__)


def serve(port: int | None, options: Mapping[str, object]) -> None:
    settings = _settings(options)
    if is_embedded():
        _require_free(port or DEFAULT_PORT)
    with _connected_quietly() as results:
        from lsum_jobs import rollout

        signal.signal(signal.SIGTERM, signal.default_int_handler)  # in place of Ray's own
        if rollout.current() is not None:
            raise UserError("This cluster already serves a model. Replace it with `lsum deploy`.")
        rollout.require_room(settings)
        has_own_proxy = rollout.address() is None
        try:
            url = _listen(port)
            rollout.roll_out(settings)
            with suppress(KeyboardInterrupt):
                print(url, file=results, flush=True)
                log.info("Ready. %s/docs describes the API, and Ctrl-C stops it.", url)
                threading.Event().wait()
            log.info("Stopping, once the open requests are answered.")
        finally:
            rollout.remove(with_proxy=has_own_proxy)


def deploy(port: int | None, options: Mapping[str, object]) -> None:
    if is_embedded():
        raise UserError(
            "`lsum deploy` needs a running Ray cluster: set RAY_ADDRESS, or send the command with "
            "`ray job submit`. To serve on this machine alone, use `lsum serve`."
        )
    settings = _settings(options)
    with _connected_quietly() as results:
        from lsum_jobs import rollout

        rollout.require_room(settings)
        url = _listen(port)
        rollout.roll_out(settings)
        print(url, file=results)


@contextmanager
def _connected_quietly() -> Iterator[TextIO]:
    """Yields standard output. Ray would print there of each actor that ends, even on purpose."""
    results = sys.stdout
    with redirect_stdout(StringIO()), connected():
        yield results


def _settings(options: Mapping[str, object]) -> ServeSettings:
    try:
        settings = ServeSettings.model_validate(options)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ")
        raise UserError(": ".join([*map(str, problem["loc"]), reason]) + ".") from error
    folder = open_model(settings.model, "bart")
    folder.decoding()  # reads the card, which may be damaged
    return settings.model_copy(update={"model": folder.uri})


def _listen(port: int | None) -> str:
    """Start Serve's HTTP proxy, unless the cluster has one, and return its URL."""
    from lsum_jobs import rollout

    if (address := rollout.address()) is None:
        address = HOST, port or DEFAULT_PORT
        _require_free(address[1])
        rollout.start_proxy(*address)
    elif port not in (None, address[1]):
        raise UserError(
            f"Ray Serve already listens on port {address[1]} of this cluster, and it has only one. "
            "Leave out --port, or run `serve shutdown` first."
        )
    return "http://{}:{}".format(*address)


def _require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise UserError(
            f"Cannot listen on port {port}: {reason}. Choose another with --port."
        ) from error
