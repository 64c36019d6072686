"""Writes a stage's checkpoints while its next updates run. All ranks must call together."""

import time
from concurrent.futures import Future, ThreadPoolExecutor

from lsum_core.errors import Diverged
from lsum_core.models.trainable import Weights
from lsum_core.training.ranks import on_first_rank
from lsum_core.training.state import TrainingState
from lsum_core.training.store import StageStore


class Saver:
    def __init__(self, store: StageStore, minutes: float) -> None:
        self._store, self._interval = store, 60 * minutes
        self._thread = ThreadPoolExecutor(1, "checkpoint")
        self._writing: Future[None] | None = None
        self._began = time.monotonic()

    def is_due(self) -> bool:
        """Return whether it is time to save. Raise the error of a write that failed meanwhile."""

        def check() -> bool:
            if self._writing and self._writing.done():
                self._writing.result()
            return time.monotonic() - self._began >= self._interval

        return on_first_rank(check)

    def wait(self) -> None:
        on_first_rank(lambda: self._writing and self._writing.result())

    def start(self, state: TrainingState, weights: Weights, moments: Weights) -> None:
        """Start to write copies of the tensors. `wait` before copying, so only one set is held."""
        state = state.model_copy(deep=True)

        def write() -> None:
            if not all(tensor.isfinite().all() for tensor in (weights | moments).values()):
                raise Diverged(f"The weights are not finite at step {state.step}.")
            self._store.save(state, weights, moments)

        def submit() -> None:
            self._writing = self._thread.submit(write)

        on_first_rank(submit)
        self._began = time.monotonic()

    def close(self) -> None:
        """Wait for the write in progress, so that a failed stage keeps its last good checkpoint."""
        self._thread.shutdown()
