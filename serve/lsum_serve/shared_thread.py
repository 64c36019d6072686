"""One thread that decoding and checks take turns on, so that a long task holds up no short one."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

LEAST_TURN_SECONDS = 0.2  # A task runs for this long before it gives way, and again after that.


@dataclass(eq=False)
class _Task:
    size: int
    work: Callable[[], Any]
    future: Future[Any]
    resumed: float = 0  # when its present turn began


class SharedThread:
    """Runs tasks in order of arrival, except that a running task can `give_way` to smaller ones."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "models")
        self._lock, self._waiting = threading.Lock(), list[_Task]()
        self._running: list[_Task] = []  # Each but the last is giving way to the next.

    def for_size(self, size: int) -> Executor:
        """Return an executor whose tasks run on this thread, and count as this large."""
        return _Sized(self, size)

    def submit(self, size: int, work: Callable[[], Any]) -> Future[Any]:
        with self._lock:
            self._waiting.append(task := _Task(size, work, Future()))
        self._thread.submit(self._run_next)
        return task.future

    def give_way(self) -> float:
        """Run the smaller tasks that are waiting now, and return the seconds that they took.

        Only the running task may call this. Tasks that arrive meanwhile wait for its next call, so
        it always gets ahead, however many there are.
        """
        began, own = time.monotonic(), self._running[-1]
        if began - own.resumed < LEAST_TURN_SECONDS:
            return 0
        with self._lock:
            smaller = [task for task in self._waiting if task.size < own.size]
        for task in sorted(smaller, key=lambda task: task.size):
            self._run(task)
        own.resumed = time.monotonic()
        return own.resumed - began

    def _run_next(self) -> None:
        if self._waiting:  # It is empty if a larger task has given way to them all.
            self._run(self._waiting[0])

    def _run(self, task: _Task) -> None:
        with self._lock:
            if task not in self._waiting:
                return
            self._waiting.remove(task)
        if not task.future.set_running_or_notify_cancel():
            return
        task.resumed = time.monotonic()
        self._running.append(task)
        try:
            task.future.set_result(task.work())
        except BaseException as error:
            task.future.set_exception(error)
        finally:
            self._running.pop()


@dataclass
class _Sized(Executor):
    thread: SharedThread
    size: int

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self.thread.submit(self.size, partial(function, *args, **kwargs))
