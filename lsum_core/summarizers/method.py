"""What a `Summarizer` asks of the method that writes its drafts."""

from abc import ABC, abstractmethod
from collections import deque
from concurrent.futures import Future
from typing import Any

from lsum_core.errors import UserError
from lsum_core.summarizers.futures import then
from lsum_core.summarizers.generators.base import Generator
from lsum_core.summarizers.summary import Draft, PartialSummary
from lsum_core.summarizers.task import Task
from lsum_core.summarizers.verification.repair import Repair


class Method(ABC):
    """A way to write drafts. Any thread may `submit` and cancel, and one at a time may `step`."""

    precision: str
    positions: int  # The model writes at most this many tokens.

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

    def candidates(self, task: Task, sentence: str) -> Future[list[str]]:
        """Start the model's rewrites of one sentence. Only a model by sentence has any."""
        (none := Future[list[str]]()).set_result([])
        return none

    def passing(self, task: Task, sentence: str, candidates: list[str]) -> str | None:
        """Return the likeliest of `candidates` that passes verification."""
        return None


class Generating(Method):
    """A `Method` that any generator can write for."""

    def __init__(self, generator: Generator) -> None:
        self.generator = generator
        self.precision, self.positions = generator.precision, generator.positions

    def is_strict(self, task: Task) -> bool:
        """Return whether a sentence must restate one of the source's in known words."""
        if not task.checker.entailment:  # The rules alone would pass an invented finding.
            return True
        strict = task.decoding.strict
        return not self.generator.is_large if strict is None else strict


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
            raise UserError("The number guard needs a beam search, which this kind of model lacks.")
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
