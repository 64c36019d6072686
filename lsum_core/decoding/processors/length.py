"""What one summary is asked to be: how long, and for a model with controls, in what style."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lsum_core.models.controls import Conditioning, Style, conditioning_for
from lsum_core.models.settings import TOKEN_BUDGET_PER_WORD, TOKENS_PER_WORD, DecodingSettings
from lsum_core.text.length import words_to_first_stop
from lsum_core.text.tokenizer import Tokenizer

SHORTEST, LONGEST = 0.9, 1.15  # of the words asked for
# A search that has used this much is running on. The spare tokens let a first sentence end.
MOST_PER_WORD, SPARE_TOKENS = 2, 64


@dataclass(frozen=True)
class LengthControl:
    words: int
    style: Style
    begins_word: NDArray[np.bool]  # by token
    ends_sentence: NDArray[np.bool]

    @classmethod
    def of(cls, source: str, decoding: DecodingSettings, tokenizer: Tokenizer) -> Self | None:
        """None if the settings plan no length. A plan leaves room to end within every limit."""
        words = decoding.words or (decoding.length and decoding.length.words_for(source))
        if not words:
            return None
        assert decoding.min_tokens is not None and decoding.max_tokens is not None
        words = max(words, round(decoding.min_tokens / TOKENS_PER_WORD))
        words = min(words, round(decoding.max_tokens / TOKEN_BUDGET_PER_WORD))
        if decoding.max_words:
            words = min(words, round(SHORTEST * decoding.max_words))
        style = Style(**decoding.style.model_dump(exclude_none=True) if decoding.style else {})
        style = style.at_grade(decoding.grade or style.grade)
        return cls(words, style, tokenizer.begins_word, tokenizer.ends_sentence)

    @property
    def most_words(self) -> int:
        return int(round(LONGEST * self.words, 1))

    def with_token_cap(self, decoding: DecodingSettings) -> DecodingSettings:
        """So that a short summary reserves a small cache, and cannot run on for long."""
        most = MOST_PER_WORD * self.most_words + SPARE_TOKENS
        return decoding.model_copy(update={"max_tokens": min(most, decoding.max_tokens or most)})

    def with_word_cap(self, decoding: DecodingSettings, summary: str) -> DecodingSettings:
        """One that ran on ends with its last sentence that fits, or else with its first."""
        if decoding.min_tokens:  # which a cut could break
            return decoding
        most = max(self.most_words, words_to_first_stop(summary))
        return decoding.model_copy(update={"max_words": min(most, decoding.max_words or most)})

    def conditioning(self, beams: NDArray[np.int64]) -> Conditioning:
        return conditioning_for(self.style, self.words - self._written(beams))

    def may_not_end(self, beams: NDArray[np.int64]) -> NDArray[np.bool]:
        """If it is too short, or within a sentence that may yet fit. A headline needs no stop."""
        written, stops = self._written(beams), self.ends_sentence.take(beams, mode="clip")
        is_open = stops.any(1) & ~stops[:, -1]
        return (written < SHORTEST * self.words) | is_open & (written <= self.most_words)

    def _written(self, beams: NDArray[np.int64]) -> NDArray[np.int64]:
        return 1 + self.begins_word.take(beams, mode="clip").sum(1)  # the first has no space
