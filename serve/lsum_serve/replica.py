"""A replica: one loaded model, and one engine that decodes all its open requests together."""

import asyncio
import threading
from concurrent.futures import Future
from dataclasses import asdict
from typing import TYPE_CHECKING

import ray

from lsum_core.documents.document import Document
from lsum_core.documents.selection import select
from lsum_core.models.card import Card
from lsum_core.models.folder import open_model
from lsum_serve.schema import Options, SummaryReply
from lsum_serve.settings import ServeSettings

if TYPE_CHECKING:
    from lsum_core.decoding.summarizer import Summarizer


class Replica:
    def __init__(self, settings: ServeSettings, threads: int) -> None:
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

    def _load(self, settings: ServeSettings, threads: int) -> "Summarizer":
        # Imported here, so that neither the command nor the ingress pays for PyTorch.
        import torch

        from lsum_core.decoding.summarizer import Summarizer

        torch.set_num_threads(threads)
        summarizer = Summarizer.load(self._folder, settings, gpu_allowed=bool(ray.get_gpu_ids()))
        # A model that loads but cannot write must fail now, before it replaces one that can.
        list(summarizer.summarize(["Ready."], self._folder.decoding(max_tokens=1)))
        return summarizer

    async def check_health(self) -> None:
        """Serve calls this, and replaces a replica that raises."""
        if not self._decoder.is_alive():
            raise RuntimeError("The engine has stopped.")

    async def card(self) -> Card:
        return self._card

    async def summarize(self, document: Document, options: Options) -> tuple[SummaryReply, Card]:
        decoding = self._folder.decoding(**options.model_dump())
        document = select(document, self._card.input.select)
        source = await asyncio.to_thread(self._summarizer.read, document.text)
        draft = self._summarizer.submit(source, decoding)
        await asyncio.wrap_future(draft.tokens)  # which passes a cancellation on to the engine
        summary = self._summarizer.finish(draft)
        reply = SummaryReply(**asdict(summary), notes=list(document.notes), model=self._card.name)
        return reply, self._card
