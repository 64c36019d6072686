"""Completes a user's settings for the cluster: where files are, and what each replica reserves."""

from typing import Any

from lsum_core.checks.jargon.glossary import Glossary
from lsum_core.checks.settings import find_entailment
from lsum_core.errors import UserError, with_remedy
from lsum_core.storage import Location
from lsum_core.summarizers.kinds import kind_named, open_summarizing_model
from lsum_serve.access import with_key
from lsum_serve.capacity import Bundle, Capacity
from lsum_serve.gpus import Gpu, request_nodes
from lsum_serve.scaling import scale_up
from lsum_serve.settings import ServeSettings

MOST_DEFAULT_CPUS = 8  # On a large machine, the rest are left to training.
WITHOUT_THE_MODEL = (
    "The check needs this entailment model. Name another with --entailment-model, or keep the fast "
    "rules alone with --no-entailment (in a Serve config, `entailment: null`)."
)


def resolved(settings: ServeSettings) -> ServeSettings:
    """Return the settings with absolute places. A bad file is refused before a replica starts."""
    folder = open_summarizing_model(settings)
    kind_named(folder.card.kind).require_supported(folder.decoding(), settings)
    places = {"model": folder.uri}
    if settings.glossary is not None:
        Glossary.load(settings.glossary)
        places["glossary"] = Location.of(settings.glossary).uri
    if settings.entailment is not None:
        with with_remedy(WITHOUT_THE_MODEL):
            places["entailment"] = find_entailment(settings.entailment).uri
    return with_key(settings.model_copy(update=places))


def with_resources(settings: ServeSettings) -> ServeSettings:
    """Decide `device`, `cpus`, `gpus` and `max_batch`, or refuse replicas that can never fit."""
    fewest, cpus = max(1, settings.min_replicas), 1 if settings.cpus is None else settings.cpus

    def ask(gpu: bool) -> None:
        _grow_to_hold(fewest, Bundle(cpus, (settings.gpus or 1) if gpu else 0))

    device = "cpu" if settings.gpus == 0 else settings.device
    reserves_gpus, gpu = request_nodes(device, fewest, cpus, ask, keep=bool(settings.gpus))
    gpus = settings.gpus or int(reserves_gpus)

    # An autoscaler adds nodes when the load comes, and a fixed cluster must have them now.
    capacity = Capacity.now()
    needed = fewest if capacity.may_grow else settings.most_replicas
    if settings.cpus is None and gpu is None:
        # Each replica gets a node of its own if the autoscaler adds them, and a share otherwise.
        _grow_to_hold(needed, Bundle(most_cpus(gpus, 1, capacity), gpus))
        cpus = most_cpus(gpus, needed, capacity := Capacity.now())
    if (bundle := Bundle(cpus, gpus)).fit_in(capacity.total) < needed:
        raise UserError(
            f"{capacity.shortfall(needed, bundle, 'replica')} Add nodes, or ask for less with "
            "--cpus, --gpus, --device, --min-replicas or --max-replicas."
        )

    decided: dict[str, Any] = {"cpus": cpus, "gpus": gpus, "device": "gpu" if gpu else "cpu"}
    decided |= (
        _batch_on(gpu, gpus, settings) if gpu else {"max_batch": settings.batch_on(gpu=False)}
    )
    return settings.model_copy(update=decided)


def most_cpus(gpus: float, replicas: int, capacity: Capacity) -> int:
    """Return the most CPUs that a replica can have, if the nodes are to hold so many replicas."""
    choices = range(MOST_DEFAULT_CPUS, 0, -1)
    return next((n for n in choices if Bundle(n, gpus).fit_in(capacity.total) >= replicas), 1)


def _grow_to_hold(replicas: int, bundle: Bundle) -> None:
    capacity = Capacity.now()
    if (missing := replicas - bundle.fit_in(capacity.total)) > 0:
        # Free resources would be granted first and start no node, so they are asked for on top.
        asked = missing + bundle.fit_in(capacity.free)
        scale_up(bundle, [asked], f"room for {replicas} replica(s), each with {bundle}")


def _batch_on(gpu: Gpu, share: float, settings: ServeSettings) -> dict[str, float]:
    folder, memory = open_summarizing_model(settings), gpu.memory * min(share, 1)
    kind = kind_named(folder.card.kind)
    return kind.fitted_to_gpu(settings, folder, memory, has_bf16=gpu.has_bf16)
