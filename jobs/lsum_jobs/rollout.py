"""Putting a model on Ray Serve in place of the last one, with no gap, and taking it away."""

import logging
import re

from ray import serve
from ray.exceptions import RayTaskError

from lsum_core.errors import UserError
from lsum_serve import app
from lsum_serve.room import Room
from lsum_serve.settings import ServeSettings

log = logging.getLogger(__name__)
logging.getLogger("ray.serve").setLevel(logging.ERROR)


def start_proxy(host: str, port: int) -> None:
    try:
        serve.start(proxy_location="HeadOnly", http_options={"host": host, "port": port})
    except RayTaskError as error:  # the port was taken just now, or on the head node alone
        serve.shutdown()  # or Serve would try this port for ever
        raise UserError(f"{error.cause} Choose another port with --port.") from error


def current() -> ServeSettings | None:
    if not app.running_replicas(app.APPLICATION, app.INGRESS):
        return None
    return serve.get_deployment_handle(app.INGRESS, app.APPLICATION).settings.remote().result()


def require_room(settings: ServeSettings) -> None:
    room = Room.of_cluster()
    share = room.share(settings)
    if (most := share.fit_in(room.possible)) < settings.most_replicas:
        cpus, gpus = (sum(node.get(kind, 0) for node in room.possible) for kind in ("CPU", "GPU"))
        raise UserError(
            f"Serving needs up to {settings.most_replicas} replica(s), each with {share.cpus:g} "
            f"CPU(s) and {share.gpus:g} GPU(s), but the cluster can get only {cpus:g} CPU(s) and "
            f"{gpus:g} GPU(s), which hold {most}. Add nodes, or lower --cpus, --gpus or "
            "--max-replicas."
        )
    # With no GPU to spare the old replicas stop first, which helps only if they free enough.
    if (previous := current()) and share.gpus > room.share(previous).gpus and not room.spare(share):
        raise UserError(
            f"No {share.gpus:g} GPU(s) are free, so the new model could not start. The model that "
            "was serving still is. Wait for the other work to end, or lower --gpus."
        )


def roll_out(settings: ServeSettings) -> None:
    """Return when the model alone answers. If it cannot, leave the one that did."""
    log.info("Loading %s.", settings.model)
    app.rehearse(settings)
    replace(settings)


def replace(settings: ServeSettings) -> None:
    previous = current()
    try:
        _run(settings)
    except UserError as error:
        # The rehearsal saw one node, and no GPU. After a failed update Serve keeps the old
        # replicas, but neither adds to them nor restarts them until they are deployed again.
        if previous is None:
            serve.delete(app.APPLICATION)
            raise
        log.warning("%s did not start. Going back to %s.", settings.model, previous.model)
        _run(previous)
        raise UserError(f"{error} The model that was serving still is.") from error


def remove(*, with_proxy: bool) -> None:
    if app.address() is not None:
        serve.delete(app.APPLICATION)
        if with_proxy and not serve.status().applications:
            serve.shutdown()


def _run(settings: ServeSettings) -> None:
    room = Room.of_cluster()
    share = room.share(settings)
    overlap = app.can_overlap(settings)
    if current() is None and share.fit_in(room.free) < settings.min_replicas:
        log.info("Waiting for CPUs or GPUs, which other work holds or a new node will bring.")
    try:
        # A stand-in has no GPU, and would be slower than waiting for one.
        if not overlap and not share.gpus:
            serve.run(app.bind(settings, overlap=True, stand_in=True), name=app.APPLICATION)
            overlap = True  # the old replicas have given their CPUs back
        serve.run(app.bind(settings, overlap=overlap), name=app.APPLICATION)
    except RuntimeError as error:
        raise UserError(_cause()) from error


def _cause() -> str:
    """The last exception in the traceback that Serve keeps of a failed start."""
    status = serve.status().applications[app.APPLICATION]
    report = "\n".join(each.message for each in status.deployments.values()) or status.message
    causes = re.findall(r"^[\w.]+(?:Error|Exception): (.+)", report, re.MULTILINE)
    return (causes[-1] if causes else report.strip()).rstrip(".") + "."
