"""Doing the work on documents, in this process or on Ray Data."""

import math
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

from lsum_core.documents.document import Document
from lsum_jobs.bulk.backlog import Spool
from lsum_jobs.bulk.outcome import Outcome
from lsum_jobs.bulk.work import Work, Worker
from lsum_jobs.cluster.workers import Workers, use_threads

Keyed = tuple[str, Document]
Done = list[tuple[str, Outcome]]

SECONDS_BETWEEN_SAVES = 5  # A killed worker loses about this much, and its open batch.


def in_this_process(worker: Worker, documents: Iterable[Keyed]) -> Iterator[Done]:
    """Yield the outcomes every few seconds, and also those that are done when a fault comes."""
    keys: deque[str] = deque()

    def given() -> Iterator[Document]:
        for key, document in documents:
            keys.append(key)
            yield document

    done: Done = []
    began = time.monotonic()
    try:
        for outcome in worker(given()):
            done.append((keys.popleft(), outcome))
            if time.monotonic() - began >= SECONDS_BETWEEN_SAVES:
                whole, done, began = done, [], time.monotonic()
                yield whole
    except (Exception, KeyboardInterrupt):
        yield done
        raise
    yield done


def on_cluster(work: Work, documents: Spool, workers: Workers) -> Iterator[Done]:
    """Yield outcomes as the workers finish them. A lost worker raises one of Ray's errors."""
    from lsum_jobs.cluster.actors import streamed_to_actors

    # With several tasks each, the workers end at about the same time.
    size = min(work.task_size(gpu=workers.gpu), math.ceil(len(documents) / (2 * workers.count)))
    count = math.ceil(len(documents) / size)
    tasks = partial(_tasks, documents, size)
    return streamed_to_actors(_Actor(work, workers), tasks, count, workers)


def _tasks(documents: Spool, size: int) -> Iterator[list[Keyed]]:
    rest = iter(documents)
    while task := list(islice(rest, size)):
        yield task


@dataclass
class _Actor:
    work: Work
    workers: Workers

    @cached_property
    def _worker(self) -> Worker:
        use_threads(self.workers.cpus)
        return self.work.load(self.workers.device)

    def __call__(self, documents: list[Keyed]) -> Iterator[Done]:
        return in_this_process(self._worker, documents)
