"""Runs a file's reader in a child process whose memory and processor time are capped.

A few bytes can ask a parser for any amount of work, in more ways than checks could list. So the
operating system enforces a budget that grows with the file's size. A child is kept for the next
file, since starting one takes longer than reading most files.
"""

import atexit
import fcntl
import logging
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from lsum_core.documents import capped_child
from lsum_core.documents.capped_child import receive, send
from lsum_core.documents.formats import COMPRESSED
from lsum_core.documents.streams import MAX_UNPACKING, MIB, File, is_gzipped, name_parts
from lsum_core.errors import Failure, UserError

Item = TypeVar("Item")

# Only processor time counts, so a busy machine or a slow caller does not use up the budget.
BASE_SECONDS, PLAIN_BYTES_A_SECOND, PACKED_BYTES_A_SECOND = 10, 100_000, 10_000
# JSON is read whole, and its objects need many times its unpacked size.
BASE_MEMORY, MEMORY_A_BYTE, MAX_MEMORY = 512 * MIB, 32, 4096 * MIB
# Parquet and xlsx store a repeated text once, so what they give back needs a limit of its own.
BASE_OUTPUT = 64 * MIB

# Without these, memory that allocators and thread pools only reserve would count towards the cap.
_CHILD_SETTINGS = {
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "MALLOC_ARENA_MAX": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
_REMEDY = "Split it, or copy its text into a new file."

_idle: list["_Child"] = []


def capped(
    reader: Callable[..., Iterable[Item]],
    file: File,
    *arguments: object,
    max_memory: int = MAX_MEMORY,
    max_output: int = sys.maxsize,
    warnings: list[str] | None = None,
) -> Iterator[Item]:
    """Stream `reader(file, *arguments)`, and refuse the file once it has spent its budget.

    The reader's errors and warnings arrive as if it ran here, unless `warnings` is to collect them.
    It must be a module's function.
    """
    size = file.size or 0  # A missing file has no size, and its reader will say that it is missing.
    is_packed = is_gzipped(file) or name_parts(file)[1] in COMPRESSED
    seconds = BASE_SECONDS + size // (PACKED_BYTES_A_SECOND if is_packed else PLAIN_BYTES_A_SECOND)
    unpacked = MAX_UNPACKING * size if is_gzipped(file) else size  # at most
    memory = min(BASE_MEMORY + MEMORY_A_BYTE * unpacked, max_memory)
    output = min(BASE_OUTPUT + MAX_UNPACKING * size, max_output)

    def refusal(excess: str) -> UserError:
        return UserError(f"{file} {excess}, the limit for a file of its size. {_REMEDY}")

    child, may_be_reused = _take_child(), False
    received, logged = 0, set[str]()
    try:
        # An object store's credentials may be newer than the child, so the environment goes too.
        child.send((reader, (file, *arguments), seconds, memory, os.environ | _CHILD_SETTINGS))
        while message := receive(child.replies):
            if (received := received + len(message)) > output:
                raise refusal(f"holds over {output // MIB:,} MiB of rows and text")
            match pickle.loads(message):
                case "item", item:
                    yield item
                case "log", record if warnings is not None:
                    warnings.append(record.msg)
                case "log", record:
                    logger = logging.getLogger(record.name)
                    if logger.isEnabledFor(record.levelno) and record.msg not in logged:
                        logged.add(record.msg)  # A reader that opens its file twice warns twice.
                        logger.handle(record)
                case "end", MemoryError(), _:
                    raise refusal(f"needs over {memory // MIB:,} MiB of memory to read")
                case "end", None, may_be_reused:
                    return
                case "end", error, may_be_reused:
                    raise error
        code = child.process.wait()
    finally:  # A caller that stops early comes here too.
        if may_be_reused:
            _idle.append(child)
        else:
            child.stop()
    if code == -signal.SIGPROF:
        raise refusal(f"takes over {seconds:,} seconds to read")
    if code in (-signal.SIGABRT, -signal.SIGSEGV):  # C and C++ end so when denied memory.
        raise UserError(
            f"{file} crashed its reader. It may need over {memory // MIB:,} MiB of memory, the "
            f"limit for a file of its size. {_REMEDY}"
        )
    # The file is not at fault, so --skip-bad must not leave it out.
    raise Failure(f"The process that was reading {file} ended with code {code}. Try again.")


class _Child:
    def __init__(self) -> None:
        search_path = os.pathsep.join(map(str, sys.path))
        reading_end, ours = os.pipe()
        # If standard input is closed the pipe gets its number, which the child needs for requests.
        theirs = fcntl.fcntl(reading_end, fcntl.F_DUPFD_CLOEXEC, 3)
        os.close(reading_end)
        self._lifeline = os.fdopen(ours, "wb")
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", capped_child.__name__, str(theirs)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[theirs],
                env=os.environ | _CHILD_SETTINGS | {"PYTHONPATH": search_path},
                start_new_session=True,  # Ctrl-C is for the parent to handle.
            )
        finally:
            os.close(theirs)
        assert self.process.stdin and self.process.stdout
        self._requests, self.replies = self.process.stdin, self.process.stdout

    def send(self, request: object) -> None:
        with suppress(BrokenPipeError):  # Its exit is reported when no reply comes.
            send(self._requests, request)
            self._requests.flush()

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        for pipe in (self._requests, self.replies, self._lifeline):
            with suppress(BrokenPipeError):
                pipe.close()


def _take_child() -> _Child:
    """Take an idle child, or start one. Each serves one reader at a time, in any thread."""
    with suppress(IndexError):
        while (child := _idle.pop()).process.poll() is not None:
            child.stop()
        return child
    return _Child()


@atexit.register
def _stop_idle_children() -> None:
    while _idle:
        _idle.pop().stop()


os.register_at_fork(after_in_child=_idle.clear)  # A fork must not share its parent's pipes.
