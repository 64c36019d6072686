"""A replica: one loaded model, and one engine that decodes all its open requests together."""

import asyncio
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from lsum_core.checks.numbers import ParsedSource
from lsum_core.documents.document import Document
from lsum_core.documents.selection import select, unselected
from lsum_core.errors import UserError
from lsum_core.models.card import Card
from lsum_core.models.folder import open_model
from lsum_serve.events import Event
from lsum_serve.loopback import bind_replica_to_loopback
from lsum_serve.metrics import Metrics
from lsum_serve.schema import (
    CheckOptions,
    CheckReply,
    CheckRequest,
    Options,
    Started,
    SummaryReply,
    Written,
)
from lsum_serve.settings import ServeSettings

if TYPE_CHECKING:
    from lsum_core.checks.checker import Checker
    from lsum_core.summarizers.whole import Draft, Progress, Summarizer

SECONDS_BETWEEN_EVENTS = 0.15
LONG_SOURCE_CHARACTERS = 50_000


class Replica:
    def __init__(self, settings: ServeSettings, threads: int) -> None:
        bind_replica_to_loopback()
        self._folder = open_model(settings.model, "bart")
        self._card = self._folder.card
        loaded: Future[Summarizer] = Future()

        def decode() -> None:
            try:
                loaded.set_result(self._load(settings, threads))
            except Exception as error:
                loaded.set_exception(error)
            else:
                loaded.result().engine.run_forever()

        # Off the event loop, which must go on answering Serve's health checks. The same thread
        # loads, since with a second team of threads, OpenMP's would sleep between any two products.
        self._decoder = threading.Thread(target=decode, name="decoder", daemon=True)
        self._decoder.start()
        self._summarizer = loaded.result()
        self._quick, self._slow = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._metrics = Metrics()

    def _load(self, settings: ServeSettings, threads: int) -> "Summarizer":
        # Imported here, so that neither the command nor the ingress pays for PyTorch.
        import torch

        from lsum_core.checks.checker import Checker
        from lsum_core.summarizers.whole import Summarizer

        torch.set_num_threads(threads)
        summarizer = Summarizer.load(self._folder, settings)
        self._checker = Checker.load(settings, settings.device)
        # A model that loads but cannot write must fail now, before it replaces one that can.
        self._checker.checked(
            *summarizer.summarize(["Ready."], self._folder.decoding(max_tokens=1))
        )
        return summarizer

    async def check_health(self) -> None:
        """Serve calls this, and replaces a replica that raises."""
        if not self._decoder.is_alive():
            raise RuntimeError("The engine has stopped.")

    async def card(self) -> Card:
        return self._card

    async def summarize(self, document: Document, options: Options) -> tuple[SummaryReply, Card]:
        async with self._drafting(document, options) as (draft, document):
            await asyncio.wrap_future(draft.tokens)
        return await self._reply(draft, document, options), self._card

    async def stream(self, document: Document, options: Options) -> AsyncIterator[Event | Card]:
        latest: deque[Progress] = deque(maxlen=1)  # a slow client skips to the newest
        async with self._drafting(document, options, latest.append) as (draft, document):
            reading, most = draft.reading, draft.reading.decoding.max_tokens or 0
            yield Started(source=reading.text, unseen=reading.source.unseen, max_tokens=most)
            done = asyncio.wrap_future(draft.tokens)
            while not done.done():
                await asyncio.wait([done], timeout=SECONDS_BETWEEN_EVENTS)
                if latest:
                    yield Written(**asdict(latest.pop()))
        yield self._card
        yield await self._reply(draft, document, options)

    async def check(self, request: CheckRequest) -> CheckReply:
        checker, thread = self._checker_for(request, request.text)
        if not request.text.strip():
            raise UserError("The text is empty.")
        work = thread.submit(lambda: checker.check(ParsedSource(request.text), request.summary))
        return CheckReply(**vars(await asyncio.wrap_future(work)))

    @asynccontextmanager
    async def _drafting(
        self,
        document: Document,
        options: Options,
        on_progress: Callable[["Progress"], None] | None = None,
    ) -> AsyncIterator[tuple["Draft", Document]]:
        """Whoever leaves this before the draft is done frees its place in the engine."""
        self._checker_for(options, document.text)
        decoding = self._folder.decoding(**options.model_dump(exclude={"contradictions"}))
        document = select(document, self._card.input.select)
        reading = await asyncio.to_thread(self._summarizer.read, document.text, decoding)
        draft = self._summarizer.submit(reading, on_progress)
        try:
            yield draft, document
        finally:
            if draft.tokens.cancel():
                self._metrics.abandoned()

    async def _reply(self, draft: "Draft", document: Document, options: Options) -> SummaryReply:
        checker, thread = self._checker_for(options, document.text)
        summary = self._summarizer.finish(draft)
        fields = await asyncio.wrap_future(thread.submit(checker.checked, summary))
        reply = SummaryReply(
            **fields,
            unselected=unselected(document),
            notes=list(document.notes),
            model=self._card.name,
        )
        self._metrics.finished(reply)
        return reply

    def _checker_for(self, options: CheckOptions, source: str) -> tuple["Checker", Executor]:
        """Slow checks have a thread of their own, so that quick ones do not wait for them."""
        if not options.contradictions:
            thread = self._quick if len(source) < LONG_SOURCE_CHARACTERS else self._slow
            return replace(self._checker, entailment=None), thread
        if not self._checker.entailment:
            raise UserError("This server cannot look for contradictions: it has no --entailment.")
        return self._checker, self._slow
