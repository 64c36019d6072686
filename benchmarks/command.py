"""A command with a log and a deadline, of which no process outlives its `with` block."""

import os
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

POLL_SECONDS = 0.2
GRACE_SECONDS = 15  # Ray gets this long to shut down before its processes are killed.

interrupted = threading.Event()  # Setting it ends the commands of every thread.


class Failed(Exception):
    """A step or a command has failed, for the one-line reason that is its message."""


class Command:
    """A running command. Its errors go to the log as they come, and its output once it ends."""

    def __init__(
        self, words: Sequence[object], log: Path, deadline: float, environment: Mapping[str, str]
    ) -> None:
        """`deadline` is a reading of `time.monotonic`."""
        self._log, self._output, self._deadline = log, log.with_suffix(".out"), deadline
        arguments = list(map(str, words))
        with log.open("a") as errors, self._output.open("w") as output:
            print("$", shlex.join(arguments), file=errors, flush=True)
            self._process = subprocess.Popen(
                arguments,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                env=environment,
                start_new_session=True,  # Ray's processes stay in it even when they are orphaned.
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(GRACE_SECONDS)
        while left := self._session():
            for process in left:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            time.sleep(POLL_SECONDS)
        self._process.wait()
        with self._log.open("a") as log:
            log.write(self.output)
        self._output.unlink()

    @property
    def output(self) -> str:
        return self._output.read_text(errors="replace")

    def first_line(self) -> str:
        """Return the first line of output from a command that keeps running."""
        self._wait_until(lambda: "\n" in self.output or self._process.poll() is not None)
        if self._process.returncode is not None:
            raise Failed(f"exit code {self._process.returncode}")
        return self.output.partition("\n")[0]

    def finish(self) -> str:
        """Wait for the command to succeed, and return its standard output."""
        self._wait_until(lambda: self._process.poll() is not None)
        if self._process.returncode:
            raise Failed(f"exit code {self._process.returncode}")
        return self.output

    def stop(self) -> None:
        """Ask a server to end, and wait for it to do so cleanly."""
        self._process.send_signal(signal.SIGTERM)
        self.finish()

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            if interrupted.wait(POLL_SECONDS):
                raise Failed("interrupted")
            if time.monotonic() > self._deadline:
                raise Failed("out of time (see --limit)")

    def _session(self) -> list[psutil.Process]:
        """Return the living processes of the command's session."""
        found = []
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):  # The process may have ended meanwhile.
                in_session = os.getsid(pid) == self._process.pid
                if in_session and (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found
