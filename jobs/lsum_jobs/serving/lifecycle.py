"""`lsum serve` and `lsum deploy`, from the checks before Ray starts to shutting down."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import TextIO

from lsum_core.errors import UserError
from lsum_core.summarizers.kinds import open_summarizing_model
from lsum_jobs.cluster.connection import connected, is_embedded
from lsum_serve.access import require_guarded, require_key_kept
from lsum_serve.placement import resolved, with_resources
from lsum_serve.settings import ServeSettings

HOST = "127.0.0.1"
DEFAULT_PORT = 8000

log = logging.getLogger(__name__)


def serve(
    host: str | None, port: int | None, metrics_port: int | None, options: Mapping[str, object]
) -> None:
    settings = _settings(options, host)
    require_guarded(host or HOST, settings)
    if fault := _degeneracy(settings):
        log.warning("%s", fault)
    embedded_options = {}
    if is_embedded():
        _require_free(host or HOST, port or DEFAULT_PORT)
    if metrics_port:
        if not is_embedded():
            raise UserError("A cluster exports its own metrics: ray start --metrics-export-port.")
        if not os.environ.get("RAY_AUTH_TOKEN"):
            raise UserError(
                "Ray gives metrics only to the bearer of its token. Set RAY_AUTH_TOKEN."
            )
        _require_free(HOST, metrics_port, "--metrics-port")
        embedded_options["_metrics_export_port"] = metrics_port
    with _connected_quietly(**embedded_options) as results:
        from lsum_jobs.serving import rollout
        from lsum_serve.app import address, current

        signal.signal(signal.SIGTERM, signal.default_int_handler)  # This replaces Ray's handler.
        if current() is not None:
            raise UserError("This cluster already serves a model. Replace it with `lsum deploy`.")
        settings = with_resources(settings)
        has_own_proxy = address() is None
        try:
            url = _listen(host, port, settings)
            rollout.roll_out(settings)
            with suppress(KeyboardInterrupt):
                print(url, file=results, flush=True)
                log.info("Ready. Open it in a browser. Ctrl-C stops it.")
                threading.Event().wait()
            log.info("Stopping, once the open requests are answered.")
        finally:
            rollout.remove(with_proxy=has_own_proxy)


def deploy(
    host: str | None,
    port: int | None,
    options: Mapping[str, object],
    *,
    allow_degenerate: bool = False,
) -> None:
    if is_embedded():
        raise UserError(
            "`lsum deploy` needs a running Ray cluster: set RAY_ADDRESS, or send the command with "
            "`ray job submit`. To serve on this machine alone, use `lsum serve`."
        )
    settings = _settings(options, host)
    if (fault := _degeneracy(settings)) and not allow_degenerate:
        raise UserError(f"{fault} Train it further, or add --allow-degenerate.")
    with _connected_quietly() as results:
        from lsum_jobs.serving import rollout
        from lsum_serve.app import address, current

        # These come first, since nodes take minutes to start.
        require_guarded((address() or (host or HOST,))[0], settings)
        require_key_kept(current(), settings)
        settings = with_resources(settings)
        url = _listen(host, port, settings)
        rollout.roll_out(settings)
        print(url, file=results)


@contextmanager
def _connected_quietly(**embedded_options: int) -> Iterator[TextIO]:
    """Connect to Ray and yield the real stdout, hiding Ray's notice of each actor that ends."""
    results = sys.stdout
    with Path(os.devnull).open("w") as sink, redirect_stdout(sink), connected(**embedded_options):
        yield results


def _settings(options: Mapping[str, object], host: str | None) -> ServeSettings:
    settings = ServeSettings.parse(**options)
    own_names = (*settings.allowed_hosts, host) if host else settings.allowed_hosts
    return resolved(settings.model_copy(update={"allowed_hosts": own_names}))


def _degeneracy(settings: ServeSettings) -> str | None:
    if not (card := open_summarizing_model(settings).card).is_degenerate:
        return None
    return (
        f"{card.name} is degenerate by its own evaluation: most of its drafts are empty, or mostly "
        "marks or repetition."
    )


def _listen(host: str | None, port: int | None, settings: ServeSettings) -> str:
    """Start Serve's HTTP proxy, unless the cluster has one, and return its URL."""
    from lsum_jobs.serving import rollout
    from lsum_serve.app import address

    running = address()
    at_host, at_port = running or (host or HOST, port or DEFAULT_PORT)
    if host not in (None, at_host) or port not in (None, at_port):
        raise UserError(
            f"Ray Serve already listens on port {at_port} of {at_host} in this cluster, and it has "
            "only one. Leave out --host and --port, or run `serve shutdown` first."
        )
    require_guarded(at_host, settings)
    if not running:
        _require_free(at_host, at_port)
        rollout.start_proxy(at_host, at_port)
    return f"http://[{at_host}]:{at_port}" if ":" in at_host else f"http://{at_host}:{at_port}"


def _require_free(host: str, port: int, flag: str = "--port") -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise UserError(
            f"Cannot listen on port {port} of {host}: {reason}. Choose another with {flag}."
        ) from error
