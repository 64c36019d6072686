"""Continuous batching: requests join and leave between steps, each with its own beam search."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, pairwise, starmap
from typing import Protocol

import numpy as np
import torch

from lsum_core.decoding.beam_search import BeamSearch, Hypothesis, Request
from lsum_core.decoding.processors.base import Indices, Scores
from lsum_core.devices import free_gib
from lsum_core.models.settings import EngineSettings, TokenSpace

CPU_CACHE_GIB = 4.0  # This is the default budget for the keys and values of a CPU's batch.
RUN = 64  # tokens, of which `top_k` first takes the best
MORE_TOKENS = 2000  # BART has fewer tokens with a digit, so the number guard finds one without.


class Batch(Protocol):
    """A model with the keys and values of the searches that are running."""

    def tokens_needed(self, requests: Sequence[Request]) -> int: ...
    def add(self, search: BeamSearch) -> None: ...
    def remove(self, search: BeamSearch) -> None: ...
    def step(self, searches: Sequence[BeamSearch]) -> torch.Tensor: ...


class Scheduler:
    """Decodes requests in one batch. Any thread may `submit`, and one at a time may `step`."""

    precision: str

    def __init__(
        self,
        batch: Batch,
        architecture: TokenSpace,
        device: torch.device,
        token_bytes: int,
        settings: EngineSettings,
    ) -> None:
        on_gpu = device.type == "cuda"
        self.batch, self.architecture, self.device = batch, architecture, device
        self.most_requests = settings.batch_on(gpu=on_gpu)
        default = free_gib(device) / 2 if on_gpu else CPU_CACHE_GIB
        self.most_tokens = (settings.cache_gib or default) * 2**30 // token_bytes
        self.waiting: deque[tuple[BeamSearch, Future[list[Hypothesis]]]] = deque()
        self.running: dict[BeamSearch, Future[list[Hypothesis]]] = {}

    def plan(self, tokens: list[int]) -> list[float]:
        """Return a score for each marked sentence of a source, if the model has a planner."""
        return []

    def submit(self, request: Request) -> Future[list[Hypothesis]]:
        """Return the future of the ranked outputs. Cancelling it frees its place in the batch."""
        future: Future[list[Hypothesis]] = Future()
        self.waiting.append((BeamSearch(request, self.architecture), future))
        return future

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

        count = min(max(search.request.top_k for search in searches), scores.shape[1])
        best, tokens = (each.cpu().numpy() for each in top_k(scores, count))
        for search, span in spans.items():
            with self._failing(search):
                search.advance(best[span], tokens[span], partial(_more_tokens, scores[span]))
                if search.is_done:
                    self._retire(search, search.hypotheses())

    def _admit(self) -> None:
        """Start waiting requests in order of arrival, so that a large one is never passed over."""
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
        """Return whether the batch has space for it. One over the whole budget runs alone."""
        requests = [*(search.request for search in self.running), request]
        return not self.running or (
            len(requests) <= self.most_requests
            and self.batch.tokens_needed(requests) <= self.most_tokens
        )

    @contextmanager
    def _failing(self, *searches: BeamSearch) -> Iterator[None]:
        """Make an error in the block end these requests, and no other."""
        try:
            yield
        except Exception as error:
            for search in self.running.keys() & searches:
                self._retire(search, error)
            if self.device.type == "cuda":
                torch.cuda.synchronize(self.device)  # This raises if the GPU is lost for good.

    def _retire(
        self, search: BeamSearch, outcome: list[Hypothesis] | Exception | None = None
    ) -> None:
        future = self.running.pop(search)
        self.batch.remove(search)
        if outcome is None or not future.set_running_or_notify_cancel():
            return
        if isinstance(outcome, Exception):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)


def top_k(scores: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Return each row's best scores and their tokens, as `topk` does, but faster on a CPU.

    The best tokens lie in the runs whose maxima are the best, and a maximum is quick to find.
    """
    size = scores.shape[1]
    if not scores.is_cpu or (runs := size // RUN) < 8 * count:
        return scores.topk(count)
    best_runs = scores[:, : runs * RUN].unflatten(1, (runs, RUN)).amax(2).topk(count).indices
    within = (RUN * best_runs[..., None] + torch.arange(RUN)).flatten(1)
    tokens = torch.cat([within, torch.arange(runs * RUN, size).expand(len(scores), -1)], 1)
    best, places = scores.gather(1, tokens).topk(count)
    return best, tokens.gather(1, places)


def _more_tokens(scores: torch.Tensor, beam: int) -> tuple[Scores, Indices]:
    best, tokens = scores[beam].topk(min(MORE_TOKENS, scores.shape[1]))
    return best.cpu().numpy(), tokens.cpu().numpy()
