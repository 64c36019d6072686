"""One run at a time in a folder. A dead run's claim never blocks the next."""

import logging
import os
import signal
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from filelock import FileLock, Timeout

from lsum_core.errors import UserError
from lsum_core.storage import Location

log = logging.getLogger(__name__)

BEAT_SECONDS = 2.0
SILENCE_SECONDS = 15.0  # after which a lease's holder counts as dead


def locked(folder: Location) -> AbstractContextManager[None]:
    return _file_lock(folder) if folder.is_local else _lease(folder)


def _refusal(folder: Location, holder: str = "") -> UserError:
    return UserError(
        f"Another run{holder} is using {folder}. Stop it, or give --out another folder."
    )


@contextmanager
def _file_lock(folder: Location) -> Iterator[None]:
    """The system frees a file lock when its process dies."""
    folder.make_folder()
    try:
        lock = FileLock((folder / ".lock").path).acquire(blocking=False)
    except Timeout as error:
        raise _refusal(folder) from error
    with lock:
        yield


@contextmanager
def _lease(folder: Location) -> Iterator[None]:
    """An object store has no locks, so the holder keeps rewriting a file.

    Whether it lives is told by watching that file, which needs no two clocks to agree.
    """
    file = folder / "claim.json"
    mine = {"id": uuid.uuid4().hex, "holder": f"process {os.getpid()} on {socket.gethostname()}"}

    def read() -> dict[str, Any] | None:
        if not file.is_file():
            return None
        with suppress(ValueError):
            claim = file.read_json()
            if isinstance(claim, dict) and claim.keys() - {"beat"} == mine.keys():
                return claim
        raise UserError(
            f"{file} is another program's, and would be overwritten. Give --out another folder."
        )

    if found := read():
        log.info("%s was claimed by %s. Checking whether that run lives.", folder, found["holder"])
        deadline = time.monotonic() + SILENCE_SECONDS
        while (now := read()) and time.monotonic() < deadline:
            if now != found:
                raise _refusal(folder, f" ({now['holder']})")
            time.sleep(BEAT_SECONDS / 4)
    file.write_json(mine)
    time.sleep(BEAT_SECONDS)  # of two that started together, the later writer goes on
    if (now := read()) and now["id"] != mine["id"]:
        raise _refusal(folder, f" ({now['holder']})")

    released = threading.Event()

    def beat() -> None:
        while not released.wait(BEAT_SECONDS):
            with suppress(OSError, UserError):  # the store may be away for a while
                if (now := read()) and now["id"] != mine["id"]:
                    log.warning("%s has taken %s over, so this run stops.", now["holder"], folder)
                    os.kill(os.getpid(), signal.SIGTERM)
                    return
                file.write_json(mine | {"beat": time.time()})

    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        yield
    finally:
        released.set()
        heart.join(SILENCE_SECONDS)
        with suppress(OSError, UserError):
            if (now := read()) and now["id"] == mine["id"]:
                file.delete()
