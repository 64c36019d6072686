"""The tokenizer of a model that reads two texts at once, such as an entailment model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self


@dataclass(frozen=True)
class PairTokenizer:
    backend: Any  # This is transformers' own, as the check uses it.
    special_tokens = 0  # Its examples' targets are classes, which have none.

    @classmethod
    def load(cls, folder: Path) -> Self:
        from transformers import AutoTokenizer

        return cls(AutoTokenizer.from_pretrained(folder))

    def save(self, folder: Path) -> None:
        self.backend.save_pretrained(folder)

    def encode(self, first: str, second: str, most: int) -> list[int]:
        options = {"truncation": True, "max_length": most, "split_special_tokens": True}
        return self.backend(first, second, **options)["input_ids"]
