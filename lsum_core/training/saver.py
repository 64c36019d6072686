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
        """Raises the error of a write that has failed meanwhile."""

        def check() -> bool:
            if self._writing and self._writing.done():
                self._writing.result()
            return time.monotonic() - self._began >= self._interval

        return on_first_rank(check)

    def wait(self) -> None:
        on_first_rank(lambda: self._writing and self._writing.result())

    def start(self, progress: TrainingState, weights: Weights, moments: Weights) -> None:
        """The tensors must be copies. Call `wait` before making them, so that one set is held."""
        progress = progress.model_copy(deep=True)

        def write() -> None:
            if not all(tensor.isfinite().all() for tensor in (weights | moments).values()):
                raise Diverged(f"The weights are not finite at step {progress.step}.")
            self._store.save(progress, weights, moments)

        def submit() -> None:
            self._writing = self._thread.submit(write)

        on_first_rank(submit)
        self._began = time.monotonic()

    def close(self) -> None:
        """A stage that fails still finishes writing its last good checkpoint."""
        self._thread.shutdown()
