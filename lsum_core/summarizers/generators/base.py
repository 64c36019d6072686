"""What a method asks of a generator, which turns one text into ranked candidates."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from concurrent.futures import Future
from dataclasses import dataclass

from lsum_core.checks.source import ParsedSource
from lsum_core.models.settings import DecodingSettings
from lsum_core.summarizers.summary import Draft, PartialSummary
from lsum_core.text.window import InputSettings

OnProgress = Callable[[PartialSummary], None]


@dataclass(frozen=True)
class Rewrites:
    texts: list[str]  # The likeliest is first. There are none if the model gave nothing of use.
    read: list[int]  # the tokens that it read, where those are known
    tokens: int  # It wrote this many for the likeliest.


class Generator(ABC):
    """Any thread may ask, and one at a time may `step`, which is where the futures finish."""

    precision: str
    positions: int  # It writes at most this many tokens.
    is_large = False  # A large model's wording is trusted wherever the check finds no fault.

    @abstractmethod
    def draft(
        self,
        source: ParsedSource,
        window: InputSettings,
        decoding: DecodingSettings,
        on_progress: OnProgress | None,
    ) -> Future[Draft]:
        """Start a whole summary. `on_progress` is called at once, and then with the raw words."""

    @abstractmethod
    def rewrite(
        self,
        sentence: str,
        window: InputSettings,
        decoding: DecodingSettings,
        words: Collection[str] | None = None,
    ) -> Future[Rewrites] | None:
        """Start a sentence's rewrites, or return None if it is too long for the model.

        If a rewrite can use no rare `words` but these and its own, the model may skip all others.
        """

    def plan(self, source: ParsedSource, window: InputSettings) -> dict[int, float]:
        """Return a planner's score of each sentence by where it starts, if the model has one."""
        return {}

    def correct(self, source: str, sentence: str, reason: str) -> Future[str] | None:
        """Send back a sentence that failed, if the model can be asked. This needs no `step`."""
        return None

    @abstractmethod
    def step(self) -> bool:
        """Do a little of the work, and return whether any is left."""

    @property
    @abstractmethod
    def backlog(self) -> float:
        """The requests that have not started, in batches."""
