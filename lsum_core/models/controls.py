"""The conditioning of a model with controls: at every token, the style and the words left.

A linear layer turns the conditioning into shifts of the decoder's input and output. Zeros give
plain BART. Stored models depend on the order and the scales here.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Conditioning = NDArray[np.float32]  # [tokens, CONDITIONING_WIDTH]

_PER_WORD, _PER_SYLLABLE, _BASE = 0.39, 11.8, -15.59  # the terms of the Flesch-Kincaid grade


class Style(NamedTuple):
    """How a passage is written. The defaults are about those of an expert's summary."""

    sentence_words: float = 22.0
    word_syllables: float = 1.67
    source_words: float = 0.75  # the share of its words that the source has
    source_phrases: float = 0.2  # the share of its trigrams that the source has
    numbers: float = 2.0  # the numbers that the source supports, per 100 words
    invents: float = 0.0  # 1 if it has a number that the source lacks

    @property
    def grade(self) -> float:
        return _PER_WORD * self.sentence_words + _PER_SYLLABLE * self.word_syllables + _BASE

    def at_grade(self, grade: float) -> Self:
        """Return this style at another grade, half by sentence length and half by word length."""
        half = (grade - self.grade) / 2
        return self._replace(
            sentence_words=self.sentence_words + half / _PER_WORD,
            word_syllables=self.word_syllables + half / _PER_SYLLABLE,
        )


_SPREAD = np.array([8.0, 0.2, 0.15, 0.2, 4.0, 1.0])  # the unit that each field is scaled by
_FARTHEST = 3  # in spreads, so that a list without full stops cannot swamp the token embeddings
_KNOTS = (0, 8, 20, 50, 100, 200, 400, 800)  # words left, closer where the ending is planned

CONDITIONING_WIDTH = len(Style._fields) + len(_KNOTS)


def conditioning_for(styles: ArrayLike, words_left: NDArray[np.int64]) -> Conditioning:
    """Return each token's conditioning. `styles` has one style for all tokens, or one for each."""
    scaled = ((np.asarray(styles) - Style()) / _SPREAD).clip(-_FARTHEST, _FARTHEST)
    style = np.broadcast_to(scaled, (len(words_left), len(_SPREAD)))
    countdown = [np.interp(words_left, _KNOTS, knot) for knot in np.eye(len(_KNOTS))]
    return np.column_stack([style, *countdown]).astype(np.float32)


def no_conditioning(tokens: int) -> Conditioning:
    return np.zeros((tokens, CONDITIONING_WIDTH), np.float32)
