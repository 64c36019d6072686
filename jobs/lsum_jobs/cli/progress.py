"""Progress through a list of documents: a bar in a terminal, and otherwise lines in the log."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

log = logging.getLogger(__name__)

T = TypeVar("T")

SECONDS_BETWEEN_LINES = 20
BAR = "{desc} {bar} {n_fmt}/{total_fmt}, {remaining} left"


def with_progress(items: Iterable[T], verb: str, total: int) -> Iterator[T]:
    """Yield the items, and show on standard error how many are done and how long is left."""
    if total > 1 and sys.stderr.isatty():
        yield from tqdm(items, verb, total, bar_format=BAR, leave=False, smoothing=0)
        return
    began = last_line = time.monotonic()
    for done, item in enumerate(items):
        if done and (now := time.monotonic()) - last_line >= SECONDS_BETWEEN_LINES:
            last_line, left = now, (now - began) / done * (total - done)
            log.info("%s %d/%d, %s left", verb, done, total, tqdm.format_interval(left))
        yield item
