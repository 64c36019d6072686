"""What training asks of an objective."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from lsum_core.documents.document import Document
from lsum_core.models.example import Example, Record
from lsum_core.text.window import InputSettings


@dataclass(frozen=True)
class Objective(ABC):
    tokenizer: Any
    input: InputSettings

    @abstractmethod
    def records(self, document: Document) -> list[Record]:
        """Return a document's rows of the cache. This runs once, before training."""

    def example(self, record: Record, rng: np.random.Generator) -> Example:
        """Return what the model learns from a row, with new noise in each epoch."""
        return Example(record["source"], record["target"], record.get("labels") or [])


class DocumentObjective(Objective):
    """An objective with one example for each document, so its updates can be counted beforehand."""

    @abstractmethod
    def tokenize(self, document: Document) -> Record: ...

    def records(self, document: Document) -> list[Record]:
        return [self.tokenize(document)]
