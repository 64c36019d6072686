"""Chaining and awaiting futures, so that cancelling reaches the work behind them."""

import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, Future, InvalidStateError, wait
from contextlib import suppress
from typing import Any, TypeVar

Key = TypeVar("Key")
T = TypeVar("T")

PAUSE_SECONDS = 0.05


def then(first: Future[Any], function: Callable[[Any], T], on: Executor | None = None) -> Future[T]:
    """Return the future of `function(first.result())`. Cancelling it cancels `first`.

    Without an executor, the function runs in the thread that finishes `first`.
    """
    second: Future[T] = Future()
    weak_first = weakref.ref(first)  # A finished `second` must not keep the user's text alive.

    def finish(first: Future[Any]) -> None:
        with suppress(InvalidStateError):  # `second` may be cancelled, or failed, at any moment.
            try:
                if not second.done():
                    second.set_result(function(first.result()))
            except Exception as error:
                second.set_exception(error)

    def release(second: Future[T]) -> None:
        if second.cancelled():
            second.set_running_or_notify_cancel()  # Only this wakes `concurrent.futures.wait`.
        if first := weak_first():
            first.cancel()

    first.add_done_callback(lambda first: on.submit(finish, first) if on else finish(first))
    second.add_done_callback(release)
    return second


def results(futures: Mapping[Key, Future[T]], pause: Callable[[], None]) -> dict[Key, T]:
    """Wait for all the futures, and call `pause` meanwhile. If anything raises, cancel the rest."""
    try:
        while wait(futures.values(), PAUSE_SECONDS).not_done:
            pause()
        return {key: future.result() for key, future in futures.items()}
    finally:
        for future in futures.values():
            future.cancel()
