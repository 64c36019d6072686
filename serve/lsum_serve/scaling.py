"""Asking Ray's autoscaler for nodes, and telling the user what the work waits for.

Ray does not say which nodes its autoscaler may start. So lsum asks for placement groups, watches
whether nodes come, and then works with the nodes that are up, as it does on a fixed cluster.
"""

import logging
import math
import os
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from lsum_serve.capacity import Bundle, Capacity, cluster_status

if TYPE_CHECKING:
    from ray.autoscaler.v2.schema import ClusterStatus

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0
# An autoscaler that has started nothing after two of its rounds, and some slack, has said no.
SILENCE_SECONDS = 10 + 2 * int(os.environ.get("AUTOSCALER_UPDATE_INTERVAL_S", 5))
FAILURE_SECONDS = 60  # Ray lists a failed launch for a day, but by now it would have tried again.
STRAGGLER_SECONDS = 300  # Once some nodes are up, the work waits this long for the others.
RELEASE_SECONDS = 5  # The status shows within this time that a placement group is gone.
SHORT_WAIT_SECONDS = 3  # A shorter wait is not worth a line in the log.
REMINDER_SECONDS = 60


def scale_up(bundle: Bundle, group_sizes: Sequence[int], what: str, *, apart: bool = False) -> None:
    """Ask for groups of bundles, and return when the autoscaler has added all that it will.

    A group is granted whole or not at all, and with `apart` each of its bundles needs another node.
    The nodes are then free for the caller's work, until the cluster's idle timeout.
    """
    import ray

    capacity = Capacity.now()
    if not capacity.may_grow:
        return
    strategy = "STRICT_SPREAD" if apart else "PACK"
    groups = [ray.util.placement_group([bundle.resources()] * n, strategy) for n in group_sizes]
    try:
        with reporting_waits(bundle, what):
            granted = _wait_for_answer(groups)
    finally:
        for group in groups:
            ray.util.remove_placement_group(group)
    held = sum(group.bundle_count for group in granted)
    deadline = time.monotonic() + RELEASE_SECONDS
    while time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        if bundle.fit_in(Capacity.now().free) >= held:
            return


def _wait_for_answer(groups: Sequence[Any]) -> list[Any]:
    """Return the placement groups that were granted."""
    import ray

    last_change, first_grant, version = time.monotonic(), math.inf, None
    while True:
        status, now = cluster_status(), time.monotonic()
        granted = [g for g in groups if ray.util.placement_group_table(g)["state"] == "CREATED"]
        if granted:
            first_grant = min(first_grant, now)
        # The version moves only when a node's state does.
        if _launches(status) or version != status.stats.autoscaler_version:
            last_change, version = now, status.stats.autoscaler_version
        if (
            len(granted) == len(groups)
            or now - last_change > SILENCE_SECONDS
            or now - first_grant > STRAGGLER_SECONDS
        ):
            return granted
        time.sleep(POLL_SECONDS)


def _launches(status: "ClusterStatus") -> str | None:
    """Return what the autoscaler is doing about new nodes, or None if it is doing nothing."""
    starting = Counter(node.ray_node_type_name for node in status.pending_nodes)
    for launch in status.pending_launches:
        starting[launch.ray_node_type_name] += launch.count
    news = [f"is starting {count} node(s) of group {group}" for group, count in starting.items()]
    failed = max(status.failed_launches, key=lambda each: each.failed_ts_s or 0, default=None)
    if failed and time.time() - (failed.failed_ts_s or 0) < FAILURE_SECONDS:
        reason = failed.details or "its log has the reason"
        news.append(f"could not start a node of group {failed.ray_node_type_name} ({reason})")
    return f"The autoscaler {' and '.join(news)}." if news else None


def _is_awaited(bundle: Bundle, status: "ClusterStatus") -> bool:
    demands = status.resource_demands
    return any(
        Bundle.of(request.bundle) == bundle
        for demand in (*demands.placement_group_demand, *demands.ray_task_actor_demand)
        for request in demand.bundles_by_count
    )


@contextmanager
def reporting_waits(bundle: Bundle, what: str) -> Iterator[None]:
    """Log why the work in the block waits, whenever Ray has no place for such a bundle."""
    from ray.exceptions import RayError

    done = threading.Event()

    def watch() -> None:
        said, since, said_at = "", math.inf, 0.0
        while not done.wait(POLL_SECONDS):
            with suppress(RayError):  # The work itself reports a cluster that is unreachable.
                status, now = cluster_status(), time.monotonic()
                if not _is_awaited(bundle, status):
                    said, since = "", math.inf
                    continue
                since = min(since, now)
                reason = _launches(status) or "No node has the room free, and none is starting."
                is_news = reason != said or now - said_at > REMINDER_SECONDS
                if is_news and (_launches(status) or now - since >= SHORT_WAIT_SECONDS):
                    log.info("Waiting for %s. %s", what, reason)
                    said, said_at = reason, now

    # A thread has to watch, since the wait happens inside Ray Train, Tune, Data or Serve.
    watcher = threading.Thread(target=watch, name="waits", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
