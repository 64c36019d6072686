"""The Serve application: a light ingress, and behind it the replicas that hold the model.

They are apart so that the queue forms between them, where a full one cannot block /healthz.
"""

from typing import Any

import ray
from fastapi import FastAPI
from ray import serve
from ray.serve.context import _get_global_client  # No public call gives the proxy's address.
from ray.serve.exceptions import DeploymentUnavailableError
from ray.serve.handle import DeploymentHandle

from lsum_core.errors import UserError
from lsum_core.models.card import Card
from lsum_core.summarizers.kinds import open_summarizing_model
from lsum_serve.access import require_guarded, require_key_kept
from lsum_serve.api import make_api
from lsum_serve.capacity import Capacity, unreserved_on
from lsum_serve.loopback import bind_replica_to_loopback
from lsum_serve.placement import resolved, with_resources
from lsum_serve.pool import Pool, running_replicas
from lsum_serve.replica import Replica
from lsum_serve.scaling import scale_up
from lsum_serve.settings import ServeSettings

APPLICATION = "lsum"
INGRESS, REPLICAS = "api", "model"  # the names of its two deployments
LOAD_WINDOW_SECONDS = 15  # Serve averages the open requests over this time, to scale by them.
SPARE_INGRESS_REQUESTS = 1000  # With these, a full queue cannot block /healthz.


def build(settings: ServeSettings) -> serve.Application:
    """Return the application for `serve deploy`. If this raises, the old one goes on serving."""
    settings, previous = resolved(settings), current()
    if listening := address():
        require_guarded(listening[0], settings)
    require_key_kept(previous, settings)
    settings = with_resources(settings)
    if previous:
        require_loadable(settings)
    return bind(settings, overlap=can_overlap(settings, previous))


def address() -> tuple[str, int] | None:
    client = _get_global_client(raise_if_no_controller_running=False)
    return (client.http_config.host, client.http_config.port) if client else None


def current() -> ServeSettings | None:
    """Return the settings of the application that the cluster serves, if it serves one."""
    if APPLICATION not in serve.status().applications:
        return None
    try:
        return serve.get_deployment_handle(INGRESS, APPLICATION).settings.remote().result()
    except (KeyError, DeploymentUnavailableError):  # It is still being built, or never started.
        return None


def require_loadable(settings: ServeSettings) -> None:
    """Load the model in a throwaway task, and raise if that fails, before it replaces another."""
    # Serve would notice a bad model too, but from then on it starts no replica of the old one.
    options = unreserved_on(*Capacity.now().hosts(settings.bundle))
    try:  # With max_calls the worker ends, which frees the model's memory.
        ray.get(ray.remote(max_calls=1, max_retries=0, **options)(_load).remote(settings))
    except ray.exceptions.RayError as error:
        reason = str(getattr(error, "cause", error)).rstrip(".")
        raise UserError(f"{reason}. The model that was serving still is.") from error


def _load(settings: ServeSettings) -> None:
    Replica(settings.model_copy(update={"device": "cpu"}), threads=1)


def can_overlap(settings: ServeSettings, previous: ServeSettings | None) -> bool:
    """Return whether new replicas can start before old ones stop, on new nodes if need be."""
    if previous is None or (running := running_replicas(APPLICATION, REPLICAS)) == 0:
        return True
    bundle, capacity, old = settings.bundle, Capacity.now(), running or 1
    # A fixed cluster must have the resources even if load adds replicas meanwhile.
    new = settings.most_replicas
    if capacity.may_grow:
        new = min(max(old, settings.min_replicas), new)
    # Serve stops the last old replica only when all the new ones run. The other old ones give up
    # their resources on the way, which helps if those are large enough.
    needed = max(1, new - (old - 1 if bundle.fit_in([previous.bundle]) else 0))
    if bundle.fit_in(capacity.free) < needed:
        scale_up(bundle, [needed], f"room beside the old replicas for {needed} with {bundle}")
    return bundle.fit_in(Capacity.now().free) >= needed


def bind(settings: ServeSettings, *, overlap: bool, stand_in: bool = False) -> serve.Application:
    """Return the application, for settings that have been `with_resources`.

    A `stand_in` reserves nothing, so it can start on a cluster that the old replicas fill.
    """
    bundle = settings.bundle
    reserved = {"num_cpus": bundle.cpus, "num_gpus": bundle.gpus}
    # Even with a minimum of none, one replica starts, so that a bad model fails its deployment.
    first = None if settings.min_replicas or running_replicas(APPLICATION, REPLICAS) else 1
    replicas = serve.deployment(
        Replica,
        name=REPLICAS,
        ray_actor_options=unreserved_on(*Capacity.now().hosts(bundle)) if stand_in else reserved,
        max_ongoing_requests=settings.most_requests,
        max_queued_requests=settings.max_queued,
        autoscaling_config={
            "min_replicas": settings.min_replicas,
            "initial_replicas": first,
            "max_replicas": settings.most_replicas,
            "target_ongoing_requests": settings.target_requests,
            "look_back_period_s": min(LOAD_WINDOW_SECONDS, settings.idle_seconds),
            "upscale_delay_s": 5,
            "downscale_delay_s": settings.idle_seconds,
        },
        # A surge for which no resources are free would wait for ever.
        max_surge_percent=100 if overlap else 0,
        graceful_shutdown_timeout_s=settings.max_seconds,
        max_constructor_retry_count=2,
    )
    in_replicas = settings.most_requests * settings.most_replicas
    ingress = serve.deployment(
        serve.ingress()(Ingress),
        name=INGRESS,
        # It runs on the head, since requests that are open when their ingress dies get a bare 500.
        ray_actor_options={"num_cpus": 0, "resources": {"node:__internal_head__": 0.001}},
        max_ongoing_requests=settings.max_queued + in_replicas + SPARE_INGRESS_REQUESTS,
        max_surge_percent=100,
        graceful_shutdown_timeout_s=settings.max_seconds,
    )
    threads = max(1, int(bundle.cpus))
    return ingress.bind(
        replicas.bind(settings, threads), settings, open_summarizing_model(settings).card
    )


class Ingress:
    def __init__(
        self, replicas: DeploymentHandle[Any], settings: ServeSettings, card: Card
    ) -> None:
        bind_replica_to_loopback()
        self._pool = Pool(replicas, settings, card)
        self._settings = settings

    def __serve_build_asgi_app__(self) -> FastAPI:
        return make_api(self._pool, self._settings)

    async def settings(self) -> ServeSettings:
        """Return the settings being served, to go back to if the next deployment fails."""
        return self._settings
