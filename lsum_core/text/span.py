"""A place in a text."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Span:
    """`text[start:end]`, counted in Unicode code points."""

    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]
