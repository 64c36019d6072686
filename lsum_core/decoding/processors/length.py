"""Steers a summary to a number of words, and a model with controls to a style as well."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lsum_core.decoding.beam_search import BeamSearch
from lsum_core.decoding.processors.base import Bans, Indices, LogitsProcessor
from lsum_core.models.controls import Conditioning, Style, conditioning_for
from lsum_core.models.settings import TOKEN_BUDGET_PER_WORD, TOKENS_PER_WORD, DecodingSettings
from lsum_core.text.length import words_to_first_stop
from lsum_core.text.tokenizer import Tokenizer

AIM = 0.9  # The model is told to write this share of a ceiling, so that its last sentence fits.
LONGEST = 1.15  # Where lsum chose the length, a summary may have this share of it.
# A search that has used this many tokens is running on. The spare ones let a first sentence end.
MOST_TOKENS_PER_WORD, SPARE_TOKENS = 2, 64


@dataclass(frozen=True)
class LengthControl(LogitsProcessor):
    words: int  # the aim
    most_words: int
    style: Style
    begins_word: NDArray[np.bool]  # [vocabulary]
    ends_sentence: NDArray[np.bool]  # [vocabulary]

    @classmethod
    def of(cls, source: str, decoding: DecodingSettings, tokenizer: Tokenizer) -> Self | None:
        """Plan a length that ends within every limit. Return None if the settings plan none."""
        words = decoding.words or (decoding.length and decoding.length.words_for(source))
        if not words:
            return None
        assert decoding.min_tokens is not None and decoding.max_tokens is not None
        words = max(words, round(decoding.min_tokens / TOKENS_PER_WORD))
        words = min(words, round(decoding.max_tokens / TOKEN_BUDGET_PER_WORD))
        most = int(round(LONGEST * words, 1))
        for ceiling in filter(None, (decoding.words, decoding.max_words)):
            words, most = min(words, round(AIM * ceiling)), min(most, ceiling)
        style = Style(**decoding.style.model_dump(exclude_none=True) if decoding.style else {})
        style = style.at_grade(decoding.grade or style.grade)
        return cls(words, most, style, tokenizer.begins_word, tokenizer.ends_sentence)

    def with_token_cap(self, decoding: DecodingSettings) -> DecodingSettings:
        """Lower `max_tokens` to fit the plan, so that a short summary reserves a small cache."""
        most = MOST_TOKENS_PER_WORD * self.most_words + SPARE_TOKENS
        return decoding.model_copy(update={"max_tokens": min(most, decoding.max_tokens or most)})

    def with_word_cap(self, decoding: DecodingSettings, summary: str) -> DecodingSettings:
        """Lower `max_words` to cut a summary that ran on, but never within its first sentence."""
        if decoding.min_tokens:  # A cut could leave fewer tokens than that.
            return decoding
        most = max(self.most_words, words_to_first_stop(summary))
        return decoding.model_copy(update={"max_words": min(most, decoding.max_words or most)})

    def conditioning(self, beams: Indices) -> Conditioning:
        """Return what tells the model of the style, and of the words that each beam has left."""
        return conditioning_for(self.style, self.words - self._words_written(beams))

    def ban(self, search: BeamSearch) -> Bans:
        return np.flatnonzero(self.may_not_end(search.tokens)), search.eos

    def may_not_end(self, beams: Indices) -> NDArray[np.bool]:
        """Return which beams are in a sentence that may yet fit. None is too short to end."""
        written, stops = self._words_written(beams), self.ends_sentence.take(beams, mode="clip")
        mid_sentence = stops.any(1) & ~stops[:, -1]  # A headline alone needs no full stop.
        return mid_sentence & (written <= self.most_words)

    def _words_written(self, beams: Indices) -> Indices:
        return 1 + self.begins_word.take(beams, mode="clip").sum(1)  # The first has no space.
