"""What is decoded (`DecodingSettings`), and how the hardware is used (`EngineSettings`)."""

from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from lsum_core.settings import Settings

# transformers counts the decoder's start token, <s> and </s> in a length. lsum counts the text's.
OPENING_TOKENS = 2
FRAME_TOKENS = 3

MAX_BEAMS = 16

PrecisionName = Literal["auto", "fp32", "bf16", "int8"]


class DecodingSettings(Settings):
    beams: int = Field(default=4, ge=1, le=MAX_BEAMS)
    length_penalty: float = Field(default=2.0, ge=-10, le=10)
    no_repeat_ngram: int = Field(default=3, ge=0)
    # Left unset in a recipe, the lengths come from the training targets.
    min_tokens: int | None = Field(default=None, ge=0)
    max_tokens: int | None = Field(default=None, ge=1)
    max_words: int | None = Field(default=None, ge=1)  # cut to end on a whole sentence
    guard: bool = True  # write no number that the source lacks
    sentences: int | None = Field(default=None, ge=1)  # that the BERT extractive picks

    @model_validator(mode="after")
    def _lengths_in_order(self) -> Self:
        if self.min_tokens and self.max_tokens and self.min_tokens > self.max_tokens:
            raise ValueError(f"min_tokens {self.min_tokens} exceeds max_tokens {self.max_tokens}")
        return self

    def for_targets(self, lengths: NDArray[np.int32]) -> Self:
        """Unset lengths that leave room for nearly all the training targets."""
        shortest, longest = np.percentile(lengths, [5, 99], method="nearest").tolist()
        return self.with_lengths(shortest, longest)

    def with_lengths(self, shortest: int, longest: int) -> Self:
        """Fill in the lengths that are unset. One that is set has the last word."""
        longest = self.max_tokens or max(longest, self.min_tokens or 1)
        shortest = min(shortest, longest) if self.min_tokens is None else self.min_tokens
        return self.model_copy(update={"min_tokens": shortest, "max_tokens": longest})


class EngineSettings(Settings):
    precision: PrecisionName = "auto"
    max_batch: int | None = Field(default=None, ge=1)  # documents at once
    cache_gib: float | None = Field(default=None, gt=0)  # for their keys and values

    def batch_on(self, *, gpu: bool) -> int:
        """Beyond these defaults, a document waits longer and the device gains little."""
        return self.max_batch or (64 if gpu else 16)
