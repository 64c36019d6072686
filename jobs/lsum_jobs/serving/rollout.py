"""Putting a model on Ray Serve in place of the last one, with no gap, and taking it away."""

import logging
import re

from ray import serve
from ray.exceptions import RayTaskError

from lsum_core.errors import UserError
from lsum_serve import app
from lsum_serve.capacity import Capacity
from lsum_serve.scaling import reporting_waits
from lsum_serve.settings import ServeSettings

log = logging.getLogger(__name__)
logging.getLogger("ray.serve").setLevel(logging.ERROR)


def start_proxy(host: str, port: int) -> None:
    try:
        serve.start(proxy_location="HeadOnly", http_options={"host": host, "port": port})
    except RayTaskError as error:  # The port was taken just now, or on the head node alone.
        serve.shutdown()  # Otherwise Serve would try this port for ever.
        raise UserError(f"{error.cause} Choose another port with --port.") from error


def roll_out(settings: ServeSettings) -> None:
    """Serve a model, and return once no other answers. If it fails, the old one stays."""
    log.info("Loading %s.", settings.model)
    if app.current():
        app.require_loadable(settings)
    replace(settings)


def replace(settings: ServeSettings) -> None:
    previous = app.current()
    overlap = app.can_overlap(settings, previous)
    # With no GPU to spare the old replicas stop first, which helps only if they free enough.
    needs_more_gpus = previous and settings.bundle.gpus > previous.bundle.gpus
    if needs_more_gpus and not overlap and not settings.bundle.fit_in(Capacity.now().free):
        raise UserError(
            f"No {settings.gpus:g} GPU(s) are free, so the new model could not start. The model "
            "that was serving still is. Wait for the other work to end, or lower --gpus."
        )
    try:
        _run(settings, overlap=overlap)
    except UserError as error:
        # `require_loadable` tried one node, and no GPU. After a failed update Serve keeps the old
        # replicas, but neither adds to them nor restarts them until they are deployed again.
        if previous is None:
            serve.delete(app.APPLICATION)
            raise
        log.warning("%s did not start. Going back to %s.", settings.model, previous.model)
        _run(previous, overlap=app.can_overlap(previous, previous))
        raise UserError(f"{error} The model that was serving still is.") from error


def remove(*, with_proxy: bool) -> None:
    if app.address() is not None:
        serve.delete(app.APPLICATION)
        if with_proxy and not serve.status().applications:
            serve.shutdown()


def _run(settings: ServeSettings, *, overlap: bool) -> None:
    bundle = settings.bundle
    try:
        with reporting_waits(bundle, f"room for a replica with {bundle}"):
            # A stand-in has no GPU, and would be slower than waiting for one.
            if not overlap and not bundle.gpus:
                serve.run(app.bind(settings, overlap=True, stand_in=True), name=app.APPLICATION)
                overlap = True  # The old replicas have given their CPUs back.
            serve.run(app.bind(settings, overlap=overlap), name=app.APPLICATION)
    except RuntimeError as error:
        raise UserError(_cause()) from error


def _cause() -> str:
    """Return the last error message in the traceback that Serve keeps of a failed start."""
    status = serve.status().applications[app.APPLICATION]
    report = "\n".join(each.message for each in status.deployments.values()) or status.message
    causes = re.findall(r"^[\w.]+(?:Error|Exception): (.+)", report, re.MULTILINE)
    return (causes[-1] if causes else report.strip()).rstrip(".") + "."
