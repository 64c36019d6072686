"""What a `Summarizer` asks of the method that writes its drafts."""

import weakref
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future, InvalidStateError
from contextlib import suppress
from typing import Any, TypeVar

from lsum_core.errors import UserError
from lsum_core.summarizers.summary import Draft, PartialSummary
from lsum_core.summarizers.task import Task
from lsum_core.summarizers.verification.repair import Repair

T = TypeVar("T")


class Method(ABC):
    """A way to write drafts. Any thread may `submit` and cancel, and one at a time may `step`."""

    precision: str
    positions: int  # The model reads, and writes, at most this many tokens.

    @abstractmethod
    def submit(self, task: Task) -> Future[Draft]: ...

    @abstractmethod
    def step(self) -> bool:
        """Do a little of the work, and return whether any is left."""

    @abstractmethod
    def wants_more(self) -> bool:
        """Return whether another task now would keep the model busier."""

    def verified(self, task: Task, draft: Draft) -> Draft:
        """Return the draft with `extract`'s wording in the place of each sentence that fails."""
        return Repair(task).repaired(draft)


class OneAtATime(Method):
    """A `Method` for a model that writes a whole draft in one call, and has no number guard."""

    precision = "fp32"

    def __init__(self, model: Any, tokenizer: Any, positions: int | None = None) -> None:
        self.model, self.tokenizer = model, tokenizer
        self.positions: int = positions or model.architecture.max_position_embeddings
        self._turns: deque[Future[None]] = deque()  # Finishing one writes its draft.

    @abstractmethod
    def write(self, task: Task) -> Draft: ...

    def submit(self, task: Task) -> Future[Draft]:
        if task.decoding.guard:
            raise UserError("The number guard is for BART, and this model is of another kind.")
        if task.on_progress:
            task.on_progress(PartialSummary(task.source.text, [], task.decoding.max_tokens or 0))
        draft = then(turn := Future[None](), lambda _: self.write(task))
        self._turns.append(turn)
        return draft

    def step(self) -> bool:
        if self._turns and (turn := self._turns.popleft()).set_running_or_notify_cancel():
            turn.set_result(None)
        return bool(self._turns)

    def wants_more(self) -> bool:
        return not self._turns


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
