"""The process that `capped` starts. It runs readers for its parent, one after another."""

import fcntl
import logging
import os
import pickle
import resource
import signal
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from logging.handlers import QueueHandler
from pathlib import Path
from typing import IO, Any

from lsum_core.errors import Failure

_HEADER_BYTES = 8  # Each message starts with its length.
_MAX_GROWTH = 256 << 20  # in bytes since its first file; a child that grew more is not kept
_AT_THE_CAP = 4 << 20  # A reader that failed this close to its cap was denied memory.


def send(pipe: IO[bytes], value: object) -> None:
    message = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    pipe.write(len(message).to_bytes(_HEADER_BYTES))
    pipe.write(message)


def receive(pipe: IO[bytes]) -> bytes:
    """Return the next message, or nothing if the other process has ended."""
    size = int.from_bytes(pipe.read(_HEADER_BYTES))
    return message if len(message := pipe.read(size)) == size else b""


def main(lifeline: int) -> None:
    _die_with_parent(lifeline)
    replies = os.fdopen(os.dup(1), "wb", 1 << 16)
    # What a library prints could quote an uploaded file, and a core dump would store it.
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    class Forward(QueueHandler):
        def enqueue(self, record: logging.LogRecord) -> None:
            send(replies, ("log", record))

    logging.getLogger("lsum_core").addHandler(Forward(None))  # type: ignore[arg-type]
    first_size = 0
    while message := receive(sys.stdin.buffer):
        reader, arguments, seconds, memory, environment = pickle.loads(message)
        del message
        os.environ.update(environment)
        size = _address_space("VmSize")
        first_size = first_size or size
        with _limits(seconds, size + memory if size else None):
            error = _run(reader, arguments, replies)
        del arguments
        peak = _address_space("VmPeak")
        if error and peak > size + memory - _AT_THE_CAP:  # XML parsers report it as bad syntax
            error = MemoryError()
        send(replies, ("end", error, peak <= first_size + _MAX_GROWTH))
        replies.flush()


def _run(
    reader: Callable[..., Iterable[Any]], arguments: Any, replies: IO[bytes]
) -> Exception | None:
    """Send the reader's items, and return the error that ended it, if there was one."""
    try:
        for item in reader(*arguments):
            send(replies, ("item", item))
    except MemoryError:
        pass  # The traceback holds the memory until this block is left.
    except (Failure, OSError) as error:
        return error
    except Exception:  # This is a fault in lsum, whose traceback would otherwise be lost.
        return RuntimeError(traceback.format_exc())
    else:
        return None
    return MemoryError()


@contextmanager
def _limits(seconds: int, address_space: int | None) -> Iterator[None]:
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    if address_space and (soft == resource.RLIM_INFINITY or address_space < soft):
        resource.setrlimit(resource.RLIMIT_AS, (address_space, hard))
    signal.setitimer(signal.ITIMER_PROF, seconds)  # Its signal ends the process, even in C code.
    yield
    signal.setitimer(signal.ITIMER_PROF, 0)
    resource.setrlimit(resource.RLIMIT_AS, (soft, hard))


def _address_space(field: str) -> int:
    """Return this process's present or peak size in bytes. It is 0 on systems other than Linux."""
    with suppress(FileNotFoundError):
        _, _, rest = Path("/proc/self/status").read_text().partition(f"\n{field}:")
        return 1024 * int(rest.split(maxsplit=1)[0]) if rest else 0
    return 0


def _die_with_parent(lifeline: int) -> None:
    """Have the kernel end this process when the pipe closes, even in the middle of C code."""
    # A signal that the parent ignored or blocked would otherwise stay so here.
    for number in (signal.SIGIO, signal.SIGPROF):
        signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


if __name__ == "__main__":
    main(int(sys.argv[1]))
