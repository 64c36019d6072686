"""What is decoded (`DecodingSettings`), and how the hardware is used (`EngineSettings`)."""

from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, PositiveInt, model_validator

from lsum_core.settings import DeviceName, Settings

# transformers counts the decoder's start token, <s> and </s> in a length. lsum counts the text's.
OPENING_TOKENS = 2
FRAME_TOKENS = 3

MAX_BEAMS = 16
CONTROL_KEYS = ("grade", "words", "style")  # which only a model with controls heeds
EASIEST_GRADE, HARDEST_GRADE = 6, 16
FEWEST_WORDS = 20
TOKENS_PER_WORD = 1.35  # the mean of lay summaries
TOKEN_BUDGET_PER_WORD = 1.5  # in tokens, with some to spare
# The style of Cochrane's lay summaries. Copied phrases bring their jargon and statistics with them.
_PLAIN = {"source_words": 0.74, "source_phrases": 0.12, "numbers": 2.0}
_GRADES_TO_PLAIN = 6

PrecisionName = Literal["auto", "fp32", "bf16", "int8"]


class TokenSpace(BaseModel):
    """What batching and beam search need to know of any model."""

    vocab_size: PositiveInt = 50265
    max_position_embeddings: PositiveInt = 1024
    bos_token_id: int = 0
    eos_token_id: int = 2
    decoder_start_token_id: int = 2


class LengthRule(Settings):
    """A summary's words, from those of its source."""

    base: float
    share: float = Field(ge=0)
    fewest: int = Field(default=FEWEST_WORDS, ge=1)
    most: int = Field(default=700, ge=1)

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.fewest > self.most:
            raise ValueError(f"fewest {self.fewest} exceeds most {self.most}")
        return self

    @classmethod
    def fitted(cls, sources: NDArray[np.int64], targets: NDArray[np.int64]) -> Self:
        """By least squares, and within what nearly all the targets have."""
        share = np.cov(sources, targets, bias=True)[0, 1] / (sources.var() or 1)
        share = round(max(0.0, float(share)), 3)
        fewest, most = np.percentile(targets, [5, 95], method="nearest").tolist()
        base = round(targets.mean() - share * sources.mean())
        return cls(base=base, share=share, fewest=fewest, most=most)

    def words_for(self, source: str) -> int:
        words = round(self.base + self.share * len(source.split()))
        return min(max(words, self.fewest), self.most)


class StyleSettings(Settings):
    """What a model with controls is asked for besides the grade. It only leans that way."""

    source_words: float | None = Field(default=None, ge=0, le=1)  # the share that the source has
    source_phrases: float | None = Field(default=None, ge=0, le=1)  # the same, of trigrams
    numbers: float | None = Field(default=None, ge=0, le=100)  # in 100 words

    def eased(self, grades: float) -> Self:
        """For a reader so many grades lower: towards `_PLAIN`, wherever that is the less."""
        share = min(grades / _GRADES_TO_PLAIN, 1)
        own = self.model_dump(exclude_none=True)
        eased = {key: own[key] - share * max(own[key] - _PLAIN[key], 0) for key in own}
        return self.model_copy(update=eased)


class DecodingSettings(Settings):
    beams: int = Field(default=4, ge=1, le=MAX_BEAMS)
    length_penalty: float = Field(default=2.0, ge=-10, le=10)
    no_repeat_ngram: int = Field(default=3, ge=0)
    repetition_cost: float = Field(default=0.0, ge=0, le=10)  # a gentler way than the ban above
    # Left unset in a recipe, the lengths come from the training targets.
    min_tokens: int | None = Field(default=None, ge=0)
    max_tokens: int | None = Field(default=None, ge=1)
    max_words: int | None = Field(default=None, ge=1)  # cut to end on a whole sentence
    length: LengthRule | None = None
    # For a model with controls. Left unset in a recipe, `length` and these follow the targets.
    grade: float | None = Field(default=None, ge=EASIEST_GRADE, le=HARDEST_GRADE)
    words: int | None = Field(default=None, ge=FEWEST_WORDS)  # in place of `length`
    style: StyleSettings | None = None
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
    device: DeviceName = "auto"
    precision: PrecisionName = "auto"
    max_batch: int | None = Field(default=None, ge=1)  # documents at once
    cache_gib: float | None = Field(default=None, gt=0)  # for their keys and values

    def batch_on(self, *, gpu: bool) -> int:
        """Beyond these defaults, a document waits longer and the device gains little."""
        return self.max_batch or (64 if gpu else 16)
