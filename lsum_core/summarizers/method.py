"""What a `Summarizer` asks of the method that writes its drafts."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from lsum_core.checks.numbers import ParsedSource
from lsum_core.models.settings import DecodingSettings
from lsum_core.summarizers.summary import Draft, PartialSummary
from lsum_core.text.window import InputSettings

T = TypeVar("T")


@dataclass(frozen=True)
class Task:
    """One text to summarise."""

    source: ParsedSource
    input: InputSettings
    decoding: DecodingSettings
    # This is called as the task is accepted, and then every few tokens by the thread that steps.
    on_progress: Callable[[PartialSummary], None] | None = None


class Method(Protocol):
    """Any thread may `submit` and cancel. One thread at a time calls `step`."""

    precision: str
    positions: int  # The model reads, and writes, at most this many tokens.

    def submit(self, task: Task) -> Future[Draft]: ...

    def step(self) -> bool:
        """Do a little of the work, and return whether any is left."""

    def wants_more(self) -> bool:
        """Return whether another task now would keep the model busier."""


def then(first: Future[Any], function: Callable[[Any], T], on: Executor | None = None) -> Future[T]:
    """Return the future of `function(first.result())`. Cancelling it cancels `first`.

    Without an executor, the function runs in the thread that finishes `first`.
    """
    second: Future[T] = Future()

    def finish() -> None:
        if second.set_running_or_notify_cancel():
            try:
                second.set_result(function(first.result()))
            except Exception as error:
                second.set_exception(error)

    first.add_done_callback(lambda _: on.submit(finish) if on else finish())
    second.add_done_callback(lambda _: first.cancel())
    return second
