"""What a model with controls is told at every token: the style in hand, and the words left.

A linear layer turns these cues into shifts of the decoder's input and output. Zeros say nothing,
and give plain BART. Stored models depend on the order and the scales here.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Conditioning = NDArray[np.float32]  # [tokens, WIDTH]

# Flesch-Kincaid
_PER_WORD, _PER_SYLLABLE, _BASE = 0.39, 11.8, -15.59


class Style(NamedTuple):
    """Of a passage. The defaults are about those of an expert's summary."""

    sentence_words: float = 22.0
    word_syllables: float = 1.67
    source_words: float = 0.75  # the share of its words that the source has
    source_phrases: float = 0.2  # and of its trigrams
    numbers: float = 2.0  # in 100 words, of those that the source supports
    invents: float = 0.0  # 1 if it has a number that the source lacks

    @property
    def grade(self) -> float:
        return _PER_WORD * self.sentence_words + _PER_SYLLABLE * self.word_syllables + _BASE

    def at_grade(self, grade: float) -> Self:
        """Half of the change falls to the sentences' length, and half to the words'."""
        half = (grade - self.grade) / 2
        return self._replace(
            sentence_words=self.sentence_words + half / _PER_WORD,
            word_syllables=self.word_syllables + half / _PER_SYLLABLE,
        )


_SPREAD = np.array([8.0, 0.2, 0.15, 0.2, 4.0, 1.0])
_FARTHEST = 3  # spreads; a list without full stops must not swamp the tokens
_KNOTS = (0, 8, 20, 50, 100, 200, 400, 800)  # words left, closer where the ending is planned

CONDITIONING_WIDTH = len(Style._fields) + len(_KNOTS)


def conditioning_for(styles: ArrayLike, words_left: NDArray[np.int64]) -> Conditioning:
    """`styles` has one style for all the tokens, or one for each."""
    scaled = ((np.asarray(styles) - Style()) / _SPREAD).clip(-_FARTHEST, _FARTHEST)
    style = np.broadcast_to(scaled, (len(words_left), len(_SPREAD)))
    countdown = [np.interp(words_left, _KNOTS, knot) for knot in np.eye(len(_KNOTS))]
    return np.column_stack([style, *countdown]).astype(np.float32)


def no_conditioning(tokens: int) -> Conditioning:
    return np.zeros((tokens, CONDITIONING_WIDTH), np.float32)
