"""A training example: what an objective makes of a document, and what a model learns from."""

from dataclasses import dataclass, field
from typing import Any

from lsum_core.models.controls import Conditioning

Record = dict[str, Any]  # a row of the cache


@dataclass(frozen=True)
class Example:
    source: list[int]  # this and the next with their special tokens
    target: list[int]
    labels: list[int] = field(default_factory=list)  # the oracle's 0 or 1 for each source <s>
    conditioning: Conditioning | None = field(default=None, compare=False)  # by target token

    @property
    def tokens(self) -> int:
        return len(self.source) + len(self.target)
