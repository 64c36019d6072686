"""Lets only one run at a time use a folder. A run that has died never blocks the next."""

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

RENEW_SECONDS = 2.0
EXPIRY_SECONDS = 15.0  # A lease that is not renewed for this long belongs to a run that has died.
REMEDY = "Stop it, or give --out another folder."


def locked(folder: Location, remedy: str = REMEDY) -> AbstractContextManager[None]:
    return (_file_lock if folder.is_local else _lease)(folder, remedy)


def _refusal(folder: Location, remedy: str, holder: str = "") -> UserError:
    return UserError(f"Another run{holder} is using {folder}. {remedy}")


@contextmanager
def _file_lock(folder: Location, remedy: str) -> Iterator[None]:
    """Hold a file lock, which the system frees if this process dies."""
    folder.make_folder()
    try:
        lock = FileLock((folder / ".lock").path).acquire(blocking=False)
    except Timeout as error:
        raise _refusal(folder, remedy) from error
    with lock:
        yield


@contextmanager
def _lease(folder: Location, remedy: str) -> Iterator[None]:
    """Hold a lease: a file that this run keeps rewriting, since an object store has no locks.

    Another run watches whether the file changes, so no two clocks need to agree.
    """
    file = folder / "claim.json"
    mine = {"id": uuid.uuid4().hex, "holder": f"process {os.getpid()} on {socket.gethostname()}"}

    def read() -> dict[str, Any] | None:
        if not file.is_file():
            return None
        with suppress(ValueError):
            lease = file.read_json()
            if isinstance(lease, dict) and lease.keys() - {"beat"} == mine.keys():
                return lease
        raise UserError(
            f"{file} is another program's, and would be overwritten. Give --out another folder."
        )

    if found := read():
        log.info("%s was locked by %s. Checking whether that run lives.", folder, found["holder"])
        deadline = time.monotonic() + EXPIRY_SECONDS
        while (now := read()) and time.monotonic() < deadline:
            if now != found:
                raise _refusal(folder, remedy, f" ({now['holder']})")
            time.sleep(RENEW_SECONDS / 4)
    file.write_json(mine)
    time.sleep(RENEW_SECONDS)  # If two runs started together, the later writer goes on.
    if (now := read()) and now["id"] != mine["id"]:
        raise _refusal(folder, remedy, f" ({now['holder']})")

    released = threading.Event()

    def renew() -> None:
        while not released.wait(RENEW_SECONDS):
            with suppress(OSError, UserError):  # The store may be down for a while.
                if (now := read()) and now["id"] != mine["id"]:
                    log.warning("%s has taken %s over, so this run stops.", now["holder"], folder)
                    os.kill(os.getpid(), signal.SIGTERM)
                    return
                file.write_json(mine | {"beat": time.time()})

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        released.set()
        renewer.join(EXPIRY_SECONDS)
        with suppress(OSError, UserError):
            if (now := read()) and now["id"] == mine["id"]:
                file.delete()
