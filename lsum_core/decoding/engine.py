"""Continuous batching: requests join and leave between steps, each with its own beam search."""

import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

import numpy as np
import torch

from lsum_core.decoding.network import Network
from lsum_core.decoding.padded import PaddedBatch
from lsum_core.decoding.ragged import RaggedBatch
from lsum_core.decoding.search import Request, Search
from lsum_core.decoding.settings import EngineSettings

CPU_CACHE_GIB = 4.0


class Engine:
    """Any thread may `submit` and cancel. One thread calls `step`, or `run_forever`."""

    def __init__(self, network: Network, settings: EngineSettings) -> None:
        device = network.precision.device
        on_gpu = device.type == "cuda"
        self.network = network
        self.batch = PaddedBatch(network) if on_gpu else RaggedBatch(network)
        self.most_requests = settings.batch_on(gpu=on_gpu)
        default = torch.cuda.mem_get_info(device)[0] / 2**31 if on_gpu else CPU_CACHE_GIB
        self.most_tokens = (settings.cache_gib or default) * 2**30 // network.empty_cache(1).nbytes
        self.waiting: deque[tuple[Search, Future[list[int]]]] = deque()
        self.running: dict[Search, Future[list[int]]] = {}
        self._submitted = threading.Event()

    def submit(self, request: Request) -> Future[list[int]]:
        """The summary's tokens. Cancelling the future frees its place at the next step."""
        future: Future[list[int]] = Future()
        self.waiting.append((Search(request, self.network.architecture), future))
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
        banned = {}
        for search in list(self.running):
            with self._failing(search):
                banned[search] = search.banned()
        if not (searches := list(banned)):
            return

        with self._failing(*searches):
            scores = self.batch.step(searches)
            firsts = np.cumsum([0, *(search.beams for search in searches)])
            vocabulary = scores.shape[1]
            ruled_out = [
                first * vocabulary + banned[s] for first, s in zip(firsts, searches, strict=False)
            ]
            scores.view(-1)[torch.from_numpy(np.concatenate(ruled_out))] = -torch.inf
            # Of a beam's candidates, only one can be </s>.
            count = min(max(search.settings.beams for search in searches) + 1, vocabulary)
            best, tokens = (each.cpu().numpy() for each in scores.topk(count))
            for search, first, end in zip(searches, firsts, firsts[1:], strict=False):
                with self._failing(search):
                    search.advance(best[first:end], tokens[first:end])
                    if search.is_done:
                        self._retire(search, search.best())

    def _admit(self) -> None:
        """In order of arrival, so that a large request is not passed over for ever."""
        while self.waiting:
            search, future = self.waiting[0]
            if not (future.cancelled() or self._has_room_for(search.request)):
                return
            self.waiting.popleft()
            if not future.cancelled():
                self.running[search] = future
                with self._failing(search):
                    search.check()
                    self.batch.add(search)

    def _has_room_for(self, request: Request) -> bool:
        """A request that is over the whole budget runs alone."""
        requests = [*(search.request for search in self.running), request]
        return not self.running or (
            len(requests) <= self.most_requests
            and self.batch.tokens_needed(requests) <= self.most_tokens
        )

    @contextmanager
    def _failing(self, *searches: Search) -> Iterator[None]:
        """An error inside ends these requests, and no other."""
        try:
            yield
        except Exception as error:
            for search in self.running.keys() & searches:
                self._retire(search, error)

    def _retire(self, search: Search, outcome: list[int] | Exception | None = None) -> None:
        future = self.running.pop(search)
        self.batch.remove(search)
        if outcome is None or not future.set_running_or_notify_cancel():
            return
        if isinstance(outcome, Exception):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)
