"""What is decoded (`DecodingSettings`), and how the hardware is used (`EngineSettings`)."""

from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, PositiveInt, model_validator

from lsum_core.errors import UserError
from lsum_core.settings import DeviceName, Settings

OPENING_TOKENS = 2  # BART begins every text with the decoder's start token and <s>.
# A model with no table of positions has no limit of its own, but memory grows with its window.
DEFAULT_WINDOW = 1024

MAX_BEAMS = 16
GUARD_BEAMS = 2  # The number guard needs one beam to write a number, and one to do without.
CONTROL_KEYS = ("grade", "words", "style")  # Only a model with controls heeds these.
EASIEST_GRADE, HARDEST_GRADE = 6, 16
FEWEST_WORDS = 20
DEFAULT_WORDS = 500  # `extract` and a chat model write at most this many, unless they are told.
TOKENS_PER_WORD = 1.35  # This is the mean of lay summaries.
TOKEN_BUDGET_PER_WORD = 1.5  # This leaves some to spare.
# The style of Cochrane's lay summaries. Copied phrases bring their jargon and statistics with them.
_PLAIN = {"source_words": 0.74, "source_phrases": 0.12, "numbers": 2.0}
_GRADES_TO_PLAIN = 6  # A grade this far below the model's own gets that style in full.

PrecisionName = Literal["auto", "fp32", "bf16", "int8"]
# A model writes a whole summary at once, as in the papers, or rewrites a sentence at a time.
MethodName = Literal["whole", "sentences"]


class TokenSpace(BaseModel):
    """What batching and beam search need to know of any model, under `config.json`'s names."""

    vocab_size: PositiveInt
    max_position_embeddings: PositiveInt = DEFAULT_WINDOW
    bos_token_id: int | None = None
    eos_token_id: int
    decoder_start_token_id: int


class LengthRule(Settings):
    """A summary's length in words, as a linear function of its source's."""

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
        """Fit the rule by least squares, and bound it by what nearly all the targets have."""
        share = np.cov(sources, targets, bias=True)[0, 1] / (sources.var() or 1)
        share = round(max(0.0, float(share)), 3)
        fewest, most = np.percentile(targets, [5, 95], method="nearest").tolist()
        base = round(targets.mean() - share * sources.mean())
        return cls(base=base, share=share, fewest=fewest, most=most)

    def words_for(self, source: str) -> int:
        words = round(self.base + self.share * len(source.split()))
        return min(max(words, self.fewest), self.most)


class StyleSettings(Settings):
    """Targets for copying and for numbers, which a model with controls follows loosely."""

    source_words: float | None = Field(default=None, ge=0, le=1)  # The share that it copies.
    source_phrases: float | None = Field(default=None, ge=0, le=1)  # The same of trigrams.
    numbers: float | None = Field(default=None, ge=0, le=100)  # Per 100 words.

    def eased(self, grades: float) -> Self:
        """Return the style for a reader so many grades lower, moved towards a plain one."""
        share = min(grades / _GRADES_TO_PLAIN, 1)
        own = self.model_dump(exclude_none=True)
        eased = {key: own[key] - share * max(own[key] - _PLAIN[key], 0) for key in own}
        return self.model_copy(update=eased)


class BeamSettings(Settings):
    """The settings that count tokens, which are all that the decoding engine knows."""

    beams: int = Field(default=4, ge=1, le=MAX_BEAMS)
    length_penalty: float = Field(default=2.0, ge=-10, le=10)
    no_repeat_ngram: int = Field(default=3, ge=0)
    # Left unset in a recipe, the lengths come from the training targets.
    min_tokens: int | None = Field(default=None, ge=0)
    max_tokens: int | None = Field(default=None, ge=1)

    @model_validator(mode="after")
    def _lengths_in_order(self) -> Self:
        if self.min_tokens and self.max_tokens and self.min_tokens > self.max_tokens:
            raise ValueError(f"min_tokens {self.min_tokens} exceeds max_tokens {self.max_tokens}")
        return self


class DecodingSettings(BeamSettings):
    repetition_cost: float = Field(default=0.0, ge=0, le=10)
    unique_sentences: bool = False  # A sentence that a draft already has is dropped.
    max_words: int | None = Field(default=None, ge=1)  # The cut is after a whole sentence.
    length: LengthRule | None = None
    # For a model with controls. Left unset in a recipe, `length` and these follow the targets.
    grade: float | None = Field(default=None, ge=EASIEST_GRADE, le=HARDEST_GRADE)
    words: int | None = Field(default=None, ge=FEWEST_WORDS)  # This overrides `length`.
    style: StyleSettings | None = None
    guard: bool = True  # Write no number that the source lacks.
    repair: bool = True  # Keep only the model's sentences that pass verification.
    # Strictly, a sentence must restate one of the source's in known words. Otherwise it must pass
    # the check. Unset, it is strict except for a large model.
    strict: bool | None = None
    sentences: int | None = Field(default=None, ge=1)  # The BERT extractive picks this many.

    @property
    def most_words(self) -> int | None:
        """The ceiling that was asked for, if any."""
        return min(filter(None, (self.words, self.max_words)), default=None)

    def with_guard_beams(self) -> Self:
        return self.model_copy(update={"beams": max(self.beams, GUARD_BEAMS if self.guard else 1)})

    def with_lengths_for_words(self, most_tokens: int, model: str) -> Self:
        """Check that `words` fits the model, and open unset token limits to their full range."""
        if (self.words or 0) > (most_words := int(most_tokens / TOKEN_BUDGET_PER_WORD)):
            raise UserError(f"{model} can be asked for at most {most_words} words.")
        return self.with_lengths(0, most_tokens)

    def for_targets(self, lengths: NDArray[np.int32]) -> Self:
        """Fill in the lengths that are unset, so that nearly all the training targets fit."""
        shortest, longest = np.percentile(lengths, [5, 99], method="nearest").tolist()
        return self.with_lengths(shortest, longest)

    def within(self, most: int) -> Self:
        """Lower the lengths that are set to the most tokens that the model can write."""
        lengths = self.model_dump(include={"min_tokens", "max_tokens"}, exclude_none=True)
        return self.model_copy(update={key: min(value, most) for key, value in lengths.items()})

    def with_lengths(self, shortest: int, longest: int) -> Self:
        """Fill in the lengths that are unset. One that is set has the last word."""
        longest = self.max_tokens or max(longest, self.min_tokens or 1)
        shortest = min(shortest, longest) if self.min_tokens is None else self.min_tokens
        return self.model_copy(update={"min_tokens": shortest, "max_tokens": longest})


class EngineSettings(Settings):
    device: DeviceName = "auto"
    precision: PrecisionName = "auto"
    max_batch: int | None = Field(default=None, ge=1)
    cache_gib: float | None = Field(default=None, gt=0)  # For the batch's keys and values.

    def batch_on(self, *, gpu: bool) -> int:
        """Return the most documents at once. Beyond the defaults, a device gains little."""
        return self.max_batch or (64 if gpu else 16)
