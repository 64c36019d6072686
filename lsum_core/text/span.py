"""A place in a text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar


@dataclass(frozen=True)
class Span:
    """The stretch `text[start:end]` of a text, counted in Unicode code points."""

    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]


AnySpan = TypeVar("AnySpan", bound=Span)


def without_overlaps(spans: Iterable[AnySpan], text: str) -> Iterator[AnySpan]:
    """Yield each span of the text that overlaps none of those yielded before it."""
    taken = bytearray(len(text))
    for span in spans:
        if not any(taken[span.start : span.end]):
            taken[span.start : span.end] = b"\1" * (span.end - span.start)
            yield span
