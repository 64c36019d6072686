"""Finding the moment and the process to disturb. Only this session's own processes are found."""

from contextlib import suppress

import psutil

from lsum_core.storage import Location


def checkpoints(out):
    """The whole ones, oldest first."""
    manifests = (Location.of(out) / "stages/*/checkpoints/*/manifest.json").matches()
    return [manifest.parent for manifest in manifests]


def train_workers(ancestor=None):
    found = []
    for process in psutil.Process(ancestor).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if "".join(process.cmdline()).startswith(("ray::RayTrainWorker", "ray::work")):
                found.append(process)
    return found


def kill_tree(pid):
    root = psutil.Process(pid)
    for process in [*root.children(recursive=True), root]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
