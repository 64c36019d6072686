"""The one way from a document to a summary: in Python, the commands, validation and serving."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import (
    CancelledError,
    Executor,
    Future,
    InvalidStateError,
    ThreadPoolExecutor,
)
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import TypedDict, Unpack

from lsum_core.checks.checker import Checker
from lsum_core.checks.flags import CheckResult, Grades
from lsum_core.checks.source import ParsedSource
from lsum_core.documents.document import Document
from lsum_core.documents.prose import read_pasted
from lsum_core.documents.selection import select, unselected
from lsum_core.errors import Failure, UserError
from lsum_core.models.card import Card
from lsum_core.models.settings import EngineSettings
from lsum_core.summarizers.futures import then
from lsum_core.summarizers.kinds import kind_named
from lsum_core.summarizers.method import Method
from lsum_core.summarizers.summary import Draft, PartialSummary, Summary
from lsum_core.summarizers.task import Task
from lsum_core.summarizers.wordings import Wordings, item_at, wordings
from lsum_core.text.normalize import normalize
from lsum_core.text.span import Span

TURN_SECONDS = 0.3  # After decoding for this long, other work may use the decoder's thread.


class DecodingOptions(TypedDict, total=False):
    """What may be asked of one summary. An option that is left out has the model's own value."""

    grade: float | None
    words: int | None
    beams: int | None
    min_tokens: int | None
    max_tokens: int | None
    max_words: int | None
    guard: bool | None
    repair: bool | None
    strict: bool | None


@dataclass
class Summarizer:
    """A loaded model. Any thread may use it, and documents that are open together share a batch."""

    card: Card
    method: Method
    checker: Checker = field(default_factory=Checker)
    thread: Executor = field(default_factory=lambda: ThreadPoolExecutor(1, "decoder"))
    flags: bool = True  # Without them it is quicker, where only a summary's text is used.

    def __post_init__(self) -> None:
        self.failure: Exception | None = None  # What stopped `thread`, such as a lost GPU.
        self._stepping, self._is_scheduled = threading.Lock(), False
        self._open: set[Future[Summary]] = set()
        self._checking = ThreadPoolExecutor(1, "checker")

    def __repr__(self) -> str:
        return f"<Summarizer {self.card.name}>"

    def summarize(self, document: Document | str, **options: Unpack[DecodingOptions]) -> Summary:
        """Return the checked summary of a document or a text."""
        [summary] = self.summarize_all([document], **options)
        return summary

    def summarize_all(
        self, documents: Iterable[Document | str], **options: Unpack[DecodingOptions]
    ) -> Iterator[Summary]:
        """Yield the summaries in the documents' order, decoding them in batches.

        The calling thread does the work. With a second team of PyTorch's threads beside its own,
        OpenMP would put them to sleep between any two matrix products.
        """
        with closing(self.attempt_all(documents, **options)) as futures:
            yield from (future.result() for future in futures)

    def attempt_all(
        self, documents: Iterable[Document | str], **options: Unpack[DecodingOptions]
    ) -> Generator[Future[Summary], None, None]:
        """Do as `summarize_all` does, but yield finished futures, so that one may fail alone."""
        if isinstance(documents, str | Document) or not isinstance(documents, Iterable):
            raise UserError("summarize_all takes several documents. For one, call summarize.")
        futures: deque[Future[Summary]] = deque()
        try:
            for document in documents:
                try:
                    futures.append(self._start(document, options, self.checker))
                except Exception as error:
                    futures.append(Future())
                    futures[-1].set_exception(error)
                while True:
                    while futures and futures[0].done():
                        yield futures.popleft()
                    if self.method.wants_more():
                        break
                    self._step()
            while futures:
                while not futures[0].done():
                    self._step()
                yield futures.popleft()
        finally:
            for future in futures:
                future.cancel()

    def submit(
        self,
        document: Document | str,
        *,
        on_progress: Callable[[PartialSummary], None] | None = None,
        checker: Checker | None = None,
        check_on: Executor | None = None,
        between_sentences: Callable[[], object] | None = None,
        **options: Unpack[DecodingOptions],
    ) -> Future[Summary]:
        """Start a summary in the background. Cancelling the future stops its decoding or its check.

        Decoding goes on while another thread, or `check_on`, checks it and runs its callbacks.
        The check calls `between_sentences` wherever it can be interrupted.
        """
        checker, check_on = checker or self.checker, check_on or self._checking
        future = self._start(document, options, checker, check_on, on_progress, between_sentences)
        self._schedule()
        return future

    def wordings(
        self, source: str, span: Span | None, sentence: str, checker: Checker, check_on: Executor
    ) -> Future[Wordings]:
        """Start finding other wordings of the source's `span`, and the terms of a `sentence`."""
        decoding = self.card.decoding_with(self.method.positions)
        task = Task(ParsedSource(source), self.card.input, decoding, checker=checker)
        item = item_at(task.composer, span)
        given = task.composer.simplified(item) if item else ""

        def verified(candidates: list[str]) -> Wordings:
            passed = (self.method.passing(task, given, [each]) for each in candidates)
            return wordings(task.composer, span, sentence, list(filter(None, passed)))

        asked = self.method.candidates(task, given)
        self._schedule()
        return then(asked, verified, check_on)

    def _start(
        self,
        given: Document | str,
        options: DecodingOptions,
        checker: Checker,
        check_on: Executor | None = None,
        on_progress: Callable[[PartialSummary], None] | None = None,
        between_sentences: Callable[[], object] | None = None,
    ) -> Future[Summary]:
        if unknown := options.keys() - (known := DecodingOptions.__annotations__):
            raise UserError(f"{min(unknown)} is no option. They are {', '.join(known)}.")
        decoding = self.card.decoding_with(self.method.positions, **options)
        kind_named(self.card.kind).require_supported(decoding, EngineSettings())
        if not isinstance(given, Document | str):
            raise UserError(f"Give a text, or one document from `read`, not {given!r:.60}.")
        if isinstance(given, str) and os.path.isfile(given):  # noqa: PTH113
            raise UserError(f"{given} is a file's name. Summarise `read({given!r})[0]`.")
        whole = read_pasted(given) if isinstance(given, str) else given
        document = select(whole, self.card.input.select)
        if not (text := normalize(document.text)):
            raise UserError("The text is empty.")
        source, is_over = ParsedSource(text), threading.Event()

        def stop() -> bool:
            if between_sentences:
                between_sentences()
            return is_over.is_set()

        def pause() -> None:
            if stop():
                raise CancelledError

        def checked(draft: Draft) -> Summary:
            raw = draft.text
            if decoding.repair:
                draft = self.method.verified(task, draft)
            result = CheckResult([], [], Grades({}, {}))
            if self.flags:
                result = checker.check(source, draft.text, draft.guarded, stop=stop)
            return Summary(
                text=draft.text,
                source=text,
                input_tokens=len(draft.window.tokens),
                input_truncated=draft.window.truncated,
                left_out=[span.of(text) for span in draft.window.unseen],
                unseen=draft.window.unseen,
                summary_tokens=draft.tokens,
                hit_length_limit=draft.hit_length_limit,
                **vars(result),
                origins=draft.origins,
                fell_back=draft.fell_back,
                changes=draft.changes,
                unselected=unselected(document),
                notes=[*document.notes, *draft.notes],
                model=self.card.name,
                raw=raw,
            )

        task = Task(source, self.card.input, decoding, on_progress, document.title, checker, pause)
        self._open.add(future := then(self.method.submit(task), checked, check_on))
        future.add_done_callback(self._open.discard)
        future.add_done_callback(lambda _: is_over.set())
        return future

    def _step(self) -> bool:
        with self._stepping:
            try:
                return self.method.step()
            except BaseException as error:
                # Half a step, as after Ctrl-C, leaves caches from which wrong text would come.
                for future in self._open.copy():
                    with suppress(InvalidStateError):
                        future.set_exception(Failure(f"Decoding was stopped by {error!r}."))
                raise

    def _schedule(self) -> None:
        if not self._is_scheduled:
            self._is_scheduled = True
            self.thread.submit(self._take_turn)

    def _take_turn(self) -> None:
        """Decode for a while, and queue up again behind the thread's other work if any is left."""
        self._is_scheduled = False  # A later `submit` may come after this loop's last step.
        end = time.monotonic() + TURN_SECONDS
        try:
            while self._step():
                if time.monotonic() > end:
                    self._schedule()
                    return
        except Exception as error:
            self.failure = error
