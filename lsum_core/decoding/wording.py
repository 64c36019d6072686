"""Costs that keep a summary from going round in circles, in place of a ban on repeated n-grams.

A ban counts tokens, so a drug whose name is three tokens long can be spelt right only once. These
costs count words, and the source says how often each is worth using. No number or negation ever
has a cost, since whatever took its place would be wrong.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from lsum_core.checks.numerals import NUMBER_WORDS
from lsum_core.text.tokenizer import Tokenizer

Indices = NDArray[np.int64]

CHOICES = 16  # a beam's likeliest tokens, among which the costs decide
# In nats, at a repetition_cost of 1.
OVERUSE = 3.0  # times the log of how far a word is over its allowance
PHRASE = 1.0  # for each earlier run of 3 to 6 words that a word would repeat
SPELLING = 4.0  # for joining two parts of a word that the source never joins
# A word's allowance.
SOURCE_SHARE, FREE_USES = 0.5, 1.5

_PHRASE_WORDS = range(3, 7)
_FREE = re.compile(rf"no|not|non|none|never|nor|neither|without|{'|'.join(NUMBER_WORDS)}")


@dataclass(frozen=True)
class _Pieces:
    """By token."""

    stem: Indices  # the same for " trial", "Trial" and "trial"
    is_letters: NDArray[np.bool]  # after any space
    is_spaced: NDArray[np.bool]
    is_free: NDArray[np.bool]

    def joins(self, before: Indices, tokens: Indices) -> NDArray[np.bool]:
        return self.is_letters[before] & self.is_letters[tokens] & ~self.is_spaced[tokens]

    def words(self, tokens: Indices) -> Indices:
        """Each as the stem of its first token."""
        before, tokens = tokens[:-1], tokens[1:]
        return self.stem[tokens[self.is_letters[tokens] & ~self.joins(before, tokens)]]


@lru_cache(maxsize=1)
def _pieces(tokenizer: Tokenizer, vocabulary: int) -> _Pieces:
    texts = [tokenizer.decode([token]) for token in range(max(vocabulary, len(tokenizer)))]
    stems = [text.lstrip(" ").casefold() for text in texts]
    numbers = {stem: number for number, stem in enumerate(stems)}
    return _Pieces(
        np.array([numbers[stem] for stem in stems]),
        np.array([stem.isalpha() for stem in stems]),
        np.array([text[:1] == " " for text in texts]),
        np.array([bool(_FREE.fullmatch(stem)) for stem in stems]),
    )


class Wording:
    def __init__(
        self, source: Sequence[int], weight: float, tokenizer: Tokenizer, vocabulary: int
    ) -> None:
        self._pieces, self._weight = _pieces(tokenizer, vocabulary), weight
        tokens = np.array(source)
        self._source_words = self._pieces.words(tokens)
        self._source_pairs = np.column_stack([self._pieces.stem[tokens[:-1]], tokens[1:]])

    def costs(self, beams: Indices, choices: Indices) -> NDArray[np.float32]:
        """Of each beam's choices of the next token: [beams, choices]."""
        costs = [self._costs(*pair) for pair in zip(beams, choices, strict=True)]
        return self._weight * np.array(costs, np.float32)

    def _costs(self, beam: Indices, choices: Indices) -> NDArray[np.float64]:
        pieces, stems = self._pieces, self._pieces.stem[choices, None]
        words = pieces.words(beam)
        is_same = words == stems  # [choices, words]
        allowance = FREE_USES + SOURCE_SHARE * (self._source_words == stems).sum(1)
        overuse = np.log((is_same.sum(1) + 1) / allowance).clip(0)
        as_a_word = OVERUSE * overuse + PHRASE * (is_same @ _phrases_before(words))

        firsts, seconds = self._source_pairs.T
        is_known = (seconds[firsts == pieces.stem[beam[-1]]] == choices[:, None]).any(1)
        has_cost = pieces.is_letters[choices] & ~pieces.is_free[choices]
        joins = pieces.joins(beam[-1:], choices)
        return np.where(joins, SPELLING * ~is_known, as_a_word * has_cost)


def _phrases_before(words: Indices) -> Indices:
    """For each word, how many phrases would be repeated if it came again now."""
    phrases, matches = np.zeros(len(words), np.int64), np.ones(len(words), bool)
    for back in range(1, min(max(_PHRASE_WORDS), len(words) + 1)):
        matches[:back] = False
        matches[back:] &= words[:-back] == words[-back]
        phrases += matches * (back + 1 in _PHRASE_WORDS)
    return phrases
