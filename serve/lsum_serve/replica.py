"""A replica: one loaded model, which writes one summary at a time."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import ray

from lsum_core.models.card import Card
from lsum_core.models.folder import open_model
from lsum_serve.schema import SummaryReply, SummaryRequest


class Replica:
    def __init__(self, model: str, threads: int) -> None:
        # Imported here, so that neither the command nor the ingress pays for PyTorch.
        import torch

        from lsum_core.decoding.summarizer import Summarizer

        self._folder = open_model(model)
        self._card = self._folder.card
        self._summarizer = Summarizer.load(self._folder, gpu_allowed=bool(ray.get_gpu_ids()))
        # Loaded weights are mapped from their file, and would change if it were written over.
        for tensor in (*self._summarizer.bart.parameters(), *self._summarizer.bart.buffers()):
            tensor.data = tensor.data.clone()
        # Off the event loop, which must go on answering Serve's health checks.
        self._decoder = ThreadPoolExecutor(
            1, initializer=torch.set_num_threads, initargs=(threads,)
        )
        # A model that loads but cannot write must fail now, before it replaces one that can.
        self._decoder.submit(self._write, SummaryRequest(text="Ready.", max_tokens=1)).result()

    async def card(self) -> Card:
        return self._card

    async def summarize(self, request: SummaryRequest) -> tuple[SummaryReply, Card]:
        return await asyncio.wrap_future(self._decoder.submit(self._write, request)), self._card

    def _write(self, request: SummaryRequest) -> SummaryReply:
        decoding = self._folder.decoding(**request.model_dump(exclude={"text"}))
        (summary,) = self._summarizer.summarize([request.text], decoding)
        return SummaryReply(**asdict(summary), model=self._card.name)
