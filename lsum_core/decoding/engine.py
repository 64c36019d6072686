"""Continuous batching: requests join and leave between steps, each with its own beam search."""

import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, pairwise, starmap
from typing import Self

import numpy as np
import torch

from lsum_core.decoding.beam_search import BeamSearch, Indices, Request, Scores
from lsum_core.decoding.network import Network
from lsum_core.decoding.padded import PaddedBatch
from lsum_core.decoding.precision import Precision
from lsum_core.decoding.ragged import RaggedBatch
from lsum_core.devices import free_gib
from lsum_core.models.bart.checkpoint import Checkpoint
from lsum_core.models.settings import EngineSettings

CPU_CACHE_GIB = 4.0
DEEPER_TOKENS = 2000  # more than BART has tokens with a digit


class Engine:
    """Any thread may `submit` and cancel. One thread calls `step`, or `run_forever`."""

    def __init__(self, network: Network, settings: EngineSettings) -> None:
        device = network.precision.device
        on_gpu = device.type == "cuda"
        self.network = network
        self.batch = PaddedBatch(network) if on_gpu else RaggedBatch(network)
        self.most_requests = settings.batch_on(gpu=on_gpu)
        default = free_gib(device) / 2 if on_gpu else CPU_CACHE_GIB
        self.most_tokens = (settings.cache_gib or default) * 2**30 // network.empty_cache(1).nbytes
        self.waiting: deque[tuple[BeamSearch, Future[list[int]]]] = deque()
        self.running: dict[BeamSearch, Future[list[int]]] = {}
        self._submitted = threading.Event()

    @classmethod
    def load(cls, checkpoint: Checkpoint, settings: EngineSettings, device: torch.device) -> Self:
        precision = Precision.choose(settings.precision, device, checkpoint.architecture.d_model)
        return cls(Network(checkpoint, precision), settings)

    def submit(self, request: Request) -> Future[list[int]]:
        """The summary's tokens. Cancelling the future frees its place at the next step."""
        future: Future[list[int]] = Future()
        self.waiting.append((BeamSearch(request, self.network.architecture), future))
        self._submitted.set()
        return future

    def run_forever(self) -> None:
        while self._submitted.wait():
            self._submitted.clear()
            while self.running or self.waiting:
                self.step()

    @torch.inference_mode()
    def step(self) -> None:
        for search in [search for search, future in self.running.items() if future.cancelled()]:
            self._retire(search)
        self._admit()
        if searches := list(self.running):
            with self._failing(*searches):
                self._advance(searches)

    def _advance(self, searches: list[BeamSearch]) -> None:
        scores = self.batch.step(searches)  # [every search's beams, vocabulary]
        rows = pairwise(accumulate((search.beams for search in searches), initial=0))
        spans = dict(zip(searches, starmap(slice, rows), strict=True))
        ruled_out = [spans[search].start * scores.shape[1] + search.banned() for search in searches]
        scores.view(-1)[torch.from_numpy(np.concatenate(ruled_out))] = -torch.inf

        count = min(max(search.request.choices for search in searches), scores.shape[1])
        best, tokens = (each.cpu().numpy() for each in scores.topk(count))
        for search, span in spans.items():
            with self._failing(search):
                search.advance(best[span], tokens[span], partial(_deeper, scores[span]))
                if search.is_done:
                    self._retire(search, search.best())

    def _admit(self) -> None:
        """In order of arrival, so that a large request is not passed over for ever."""
        while self.waiting:
            search, future = self.waiting[0]
            if not (future.cancelled() or self._can_admit(search.request)):
                return
            self.waiting.popleft()
            if not future.cancelled():
                self.running[search] = future
                with self._failing(search):
                    search.check()
                    self.batch.add(search)

    def _can_admit(self, request: Request) -> bool:
        """A request that is over the whole budget runs alone."""
        requests = [*(search.request for search in self.running), request]
        return not self.running or (
            len(requests) <= self.most_requests
            and self.batch.tokens_needed(requests) <= self.most_tokens
        )

    @contextmanager
    def _failing(self, *searches: BeamSearch) -> Iterator[None]:
        """An error inside ends these requests, and no other."""
        try:
            yield
        except Exception as error:
            for search in self.running.keys() & searches:
                self._retire(search, error)
            if (device := self.network.precision.device).type == "cuda":
                torch.cuda.synchronize(device)  # raises if the GPU is lost to every later request

    def _retire(self, search: BeamSearch, outcome: list[int] | Exception | None = None) -> None:
        future = self.running.pop(search)
        self.batch.remove(search)
        if outcome is None or not future.set_running_or_notify_cancel():
            return
        if isinstance(outcome, Exception):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)


def _deeper(scores: torch.Tensor, beam: int) -> tuple[Scores, Indices]:
    best, tokens = scores[beam].topk(min(DEEPER_TOKENS, scores.shape[1]))
    return best.cpu().numpy(), tokens.cpu().numpy()
