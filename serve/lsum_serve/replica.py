"""A replica: one loaded model, and one engine that decodes all its open requests together."""

import asyncio
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from lsum_core.checks.checker import Checker
from lsum_core.checks.source import ParsedSource
from lsum_core.documents.document import Document
from lsum_core.errors import UserError
from lsum_core.models.card import Card
from lsum_core.summarizers.kinds import open_summarizing_model
from lsum_core.summarizers.summarizer import Summarizer
from lsum_core.summarizers.summary import PartialSummary, Summary
from lsum_core.summarizers.wordings import Wordings
from lsum_core.text.span import Span
from lsum_serve.events import Event
from lsum_serve.judge import Judge
from lsum_serve.loopback import bind_replica_to_loopback
from lsum_serve.metrics import Metrics
from lsum_serve.schema import (
    Check,
    CheckOptions,
    CheckReply,
    Options,
    SummaryProgress,
    SummaryReply,
    SummaryStarted,
    WordingsRequest,
)
from lsum_serve.settings import ServeSettings
from lsum_serve.shared_thread import SharedThread

SECONDS_BETWEEN_EVENTS = 0.15
LONG_SOURCE_CHARACTERS = 50_000  # Checking a longer source counts as slow.
DRAFT_SENTENCES = 25  # A draft's check takes its turns as one of this many sentences does.


class Replica:
    def __init__(self, settings: ServeSettings, threads: int) -> None:
        bind_replica_to_loopback()
        # The models stay off the event loop, which must answer Serve's health checks. One thread
        # loads and runs both, since with a second team OpenMP's would sleep between products.
        self._models = SharedThread()
        decoder = self._models.for_size(0)
        self._summarizer = decoder.submit(_load, settings, threads, decoder).result()
        self._judge = Judge(self._summarizer.checker, self._models, settings.max_seconds)
        self._quick, self._slow = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._metrics = Metrics()

    async def check_health(self) -> None:
        """Serve calls this, and replaces a replica that raises."""
        if self._summarizer.failure:
            raise RuntimeError("The engine has stopped.") from self._summarizer.failure

    async def card(self) -> Card:
        return self._summarizer.card

    async def summarize(self, document: Document, options: Options) -> tuple[SummaryReply, Card]:
        async with self._summarizing(document, options) as summary:
            return self._reply(await summary), self._summarizer.card

    async def stream(self, document: Document, options: Options) -> AsyncIterator[Event | Card]:
        latest: deque[PartialSummary] = deque(maxlen=1)  # A slow client skips to the newest.
        async with self._summarizing(document, options, latest.append) as summary:
            first = latest[0]
            yield SummaryStarted(
                source=first.source, unseen=first.unseen, max_tokens=first.max_tokens
            )
            while not summary.done():
                await asyncio.wait([summary], timeout=SECONDS_BETWEEN_EVENTS)
                if latest and (newest := latest.pop()).tokens:
                    yield SummaryProgress(tokens=newest.tokens, text=newest.text)
        yield self._summarizer.card
        yield self._reply(summary.result())

    async def check(self, request: Check) -> CheckReply:
        checker, rules = self._checker_for(request), self._thread_for_rules(request.text)
        if not request.text.strip():
            raise UserError("The text is empty.")
        source = await asyncio.wrap_future(rules.submit(_indexed, request.text))
        is_over = threading.Event()
        if checker.entailment:
            work = self._judge.submit(source, request.summary, is_over.is_set)
        else:
            work = rules.submit(checker.check, source, request.summary, stop=is_over.is_set)
        try:
            return CheckReply(**vars(await asyncio.wrap_future(work)))
        finally:  # If the client has left or its time is up, the check ends at its next sentence.
            is_over.set()

    async def wordings(self, request: WordingsRequest) -> Wordings:
        checker, rules = self._checker_for(request), self._thread_for_rules(request.source)
        span = Span(**vars(request.span)) if request.span else None
        thread = self._models.for_size(1) if checker.entailment else rules
        start = partial(self._summarizer.wordings, request.source, span, request.sentence)
        return await asyncio.wrap_future(
            await asyncio.wrap_future(rules.submit(start, checker, thread))
        )

    @asynccontextmanager
    async def _summarizing(
        self,
        document: Document,
        options: Options,
        on_progress: Callable[[PartialSummary], None] | None = None,
    ) -> AsyncIterator[asyncio.Future[Summary]]:
        """Yield the future summary. Leaving the block early frees its place in the batch."""
        checker = self._checker_for(options)
        submit = partial(self._summarizer.submit, checker=checker)
        if checker.entailment:
            thread = self._models.for_size(DRAFT_SENTENCES)
            submit = partial(submit, check_on=thread, between_sentences=self._models.give_way)
        else:
            submit = partial(submit, check_on=self._thread_for_rules(document.text))
        asked = options.model_dump(exclude={"contradictions"})
        # Parsing a long text takes a while, and its thread goes on even if the client leaves.
        submitted = asyncio.create_task(
            asyncio.to_thread(submit, document, on_progress=on_progress, **asked)
        )
        try:
            yield asyncio.wrap_future(await asyncio.shield(submitted))
        finally:
            submitted.add_done_callback(self._cancel_if_unfinished)

    def _cancel_if_unfinished(self, submitted: asyncio.Task[Future[Summary]]) -> None:
        if not (submitted.cancelled() or submitted.exception()) and submitted.result().cancel():
            self._metrics.abandoned()

    def _reply(self, summary: Summary) -> SummaryReply:
        self._metrics.finished(reply := SummaryReply(**summary.as_json()))
        return reply

    def _checker_for(self, options: CheckOptions) -> Checker:
        checker = self._summarizer.checker
        if options.contradictions and not checker.entailment:
            raise UserError(
                "This server cannot look for contradictions: it was started with --no-entailment."
            )
        return replace(checker, entailment=None) if options.contradictions is False else checker

    def _thread_for_rules(self, source: str) -> Executor:
        """Return the thread for work that needs no model. Long sources delay no short ones."""
        return self._quick if len(source) < LONG_SOURCE_CHARACTERS else self._slow


def _indexed(text: str) -> ParsedSource:
    """Parse a source and build its index, which for a long one would hold up the models' thread."""
    _ = (source := ParsedSource(text)).index
    return source


def _load(settings: ServeSettings, threads: int, decoder: Executor) -> Summarizer:
    # These are imported here, so that neither the command nor the ingress pays for PyTorch.
    import torch

    from lsum_core.summarizers.load import load_summarizer

    torch.set_num_threads(threads)
    loaded = load_summarizer(open_summarizing_model(settings), settings)
    summarizer = replace(loaded, checker=Checker.load(settings, settings.device), thread=decoder)
    # A model that loads but cannot write must fail now, before it replaces one that can.
    summarizer.summarize("Ready.", max_tokens=1)
    return summarizer
