"""The Serve application: a light ingress, and behind it the replicas that hold the model.

They are apart so that the queue forms between them, where a full one cannot block /healthz.
"""

from typing import Any

import ray
from fastapi import FastAPI
from ray import serve
from ray.serve.context import _get_global_client  # no public call gives the proxy's address
from ray.serve.handle import DeploymentHandle

from lsum_core.errors import UserError
from lsum_serve.access import require_guarded
from lsum_serve.api import make_api
from lsum_serve.pool import Pool, running_replicas
from lsum_serve.replica import Replica
from lsum_serve.resolve import resolved
from lsum_serve.room import Room
from lsum_serve.settings import ServeSettings

APPLICATION = "lsum"
INGRESS, REPLICAS = "api", "model"  # its deployments


def build(settings: ServeSettings) -> serve.Application:
    """What `serve deploy` calls. If it raises, whatever is being served stays as it is."""
    settings = resolved(settings)
    if listening := address():
        require_guarded(listening[0], settings)
    rehearse(settings)
    return bind(settings, overlap=can_overlap(settings))


def address() -> tuple[str, int] | None:
    client = _get_global_client(raise_if_no_controller_running=False)
    return (client.http_config.host, client.http_config.port) if client else None


def rehearse(settings: ServeSettings) -> None:
    """Load the model once on the side, if it is to replace another.

    Serve would notice a bad model too, but from then on it starts no replica of the old one.
    """
    if not running_replicas(APPLICATION, REPLICAS):
        return
    room = Room.of_cluster()
    options = room.unreserved(room.share(settings))
    try:  # max_calls ends the worker, and so returns the model's memory
        ray.get(ray.remote(max_calls=1, max_retries=0, **options)(_load).remote(settings))
    except ray.exceptions.RayError as error:
        reason = str(getattr(error, "cause", error)).rstrip(".")
        raise UserError(f"{reason}. The model that was serving still is.") from error


def _load(settings: ServeSettings) -> None:
    Replica(settings, threads=1)


def can_overlap(settings: ServeSettings) -> bool:
    """Whether a new replica can start before an old one stops, even if load adds more meanwhile."""
    room = Room.of_cluster()
    running = running_replicas(APPLICATION, REPLICAS)
    return not running or room.spare(room.share(settings)) > max(
        0, settings.most_replicas - running
    )


def bind(settings: ServeSettings, *, overlap: bool, stand_in: bool = False) -> serve.Application:
    """A `stand_in` reserves nothing, so it can start on a cluster that the old replicas fill."""
    room = Room.of_cluster()
    share = room.share(settings)
    batch = settings.batch_on(gpu=share.gpus > 0)
    replicas = serve.deployment(
        Replica,
        name=REPLICAS,
        ray_actor_options=room.unreserved(share) if stand_in else share.reserved(),
        # A batch is decoded and one more is at hand. Others wait where any replica can get them.
        max_ongoing_requests=batch + 1,
        max_queued_requests=settings.max_queued,
        autoscaling_config={
            "min_replicas": settings.min_replicas,
            "max_replicas": settings.most_replicas,
            # Well below a full batch, since each further request slows the others.
            "target_ongoing_requests": max(1, batch // 8),
            "look_back_period_s": 15,
            "upscale_delay_s": 5,
            "downscale_delay_s": 60,
        },
        # A surge that has no room would wait for ever.
        max_surge_percent=100 if overlap else 0,
        graceful_shutdown_timeout_s=settings.max_seconds,
        max_constructor_retry_count=2,
    )
    ingress = serve.deployment(
        serve.ingress()(Ingress),
        name=INGRESS,
        # On the head, since requests that are open when their ingress dies get a bare 500.
        ray_actor_options={"num_cpus": 0, "resources": {"node:__internal_head__": 0.001}},
        max_ongoing_requests=settings.max_queued + (batch + 1) * settings.most_replicas + 1000,
        max_surge_percent=100,
        graceful_shutdown_timeout_s=settings.max_seconds,
    )
    threads = max(1, int(share.cpus))
    return ingress.bind(replicas.bind(settings, threads), settings)


class Ingress:
    def __init__(self, replicas: DeploymentHandle[Any], settings: ServeSettings) -> None:
        self._pool = Pool(replicas, settings.max_seconds)
        self._settings = settings

    def __serve_build_asgi_app__(self) -> FastAPI:
        return make_api(self._pool, self._settings)

    async def settings(self) -> ServeSettings:
        """What to go back to, should the next deployment fail."""
        return self._settings
