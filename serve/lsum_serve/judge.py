"""A replica's checks with the entailment model, which it times to refuse what cannot finish."""

import statistics
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future

from lsum_core.checks.checker import Checker
from lsum_core.checks.flags import CheckResult
from lsum_core.checks.source import ParsedSource
from lsum_core.errors import UserError
from lsum_core.text.headings import SHORTEST_SENTENCE
from lsum_core.text.sentences import split_sentences
from lsum_serve.shared_thread import SharedThread

TIMED_CHECKS = 15  # The pace is the median of this many of the latest.
TRIAL_SOURCE = "We included 12 trials. Walking every day reduced back pain in older adults."
TRIAL_SUMMARIES = ("Older adults who walked had less back pain.", "Daily walking eased back pain.")


class Judge:
    def __init__(self, checker: Checker, thread: SharedThread, max_seconds: float) -> None:
        self._checker, self._thread, self._max_seconds = checker, thread, max_seconds
        self._paces: deque[float] = deque(maxlen=TIMED_CHECKS)  # seconds for a sentence
        # A model that loads but cannot judge must fail now, before it replaces one that can.
        for summary in TRIAL_SUMMARIES if checker.entailment else ():
            self._paces.clear()  # A model's first call is far slower than the rest.
            self.submit(ParsedSource(TRIAL_SOURCE), summary, lambda: False).result()

    def submit(
        self, source: ParsedSource, summary: str, stop: Callable[[], bool]
    ) -> Future[CheckResult]:
        """Start a check, or refuse one that would run out of time even on an idle replica."""
        copied = set(source.sentences)  # The model reads neither these nor headings.
        sentences = sum(
            each not in copied and len(each.split()) >= SHORTEST_SENTENCE
            for each in split_sentences(summary)
        )
        seconds = sentences * statistics.median(self._paces.copy() or [0])
        if seconds > self._max_seconds:
            raise UserError(
                f"Checking these {sentences} sentences would take about {seconds:.3g} seconds, and "
                f"this server allows {self._max_seconds:g}. Send the summary in parts, or turn "
                'off the check of meaning ("contradictions": false) for the fast rules alone.'
            )
        # Decoding has size 0, so that every check gives way to it.
        return self._thread.submit(
            1 + sentences, lambda: self._check(source, summary, sentences, stop)
        )

    def _check(
        self, source: ParsedSource, summary: str, sentences: int, stop: Callable[[], bool]
    ) -> CheckResult:
        began, paused = time.monotonic(), 0.0

        def between_sentences() -> bool:
            nonlocal paused
            paused += self._thread.give_way()
            return stop()

        checked = self._checker.check(source, summary, stop=between_sentences)
        if sentences:
            self._paces.append((time.monotonic() - began - paused) / sentences)
        return checked
