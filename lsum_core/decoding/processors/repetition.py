"""Costs that keep a summary from going round in circles, in place of a ban on repeated n-grams.

A ban counts tokens, so a drug whose name is three tokens long can be spelt right only once. These
costs count words, and the source says how often each is worth using. They must not change what
is said, so they neither bring in nor drive out a number, a negation or a word with an opposite.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from lsum_core.checks.numerals import NUMBER_WORDS
from lsum_core.text.polarity import NEGATIONS, OPPOSED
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
_NUMBER = re.compile(rf".*\d.*|{'|'.join(NUMBER_WORDS)}")
_SIGN = re.compile(
    rf"{OPPOSED.pattern}|{'|'.join(NEGATIONS)}|more|less|fewer|(?:increas|improv).*"
    r"|(?:do|does|did|is|are|was|were|has|have|had|could|would|should)n"
)


@dataclass(frozen=True)
class _Pieces:
    """By token."""

    stem: Indices  # the same for " trial", "Trial" and "trial"
    is_letters: NDArray[np.bool]  # after any space
    is_spaced: NDArray[np.bool]
    is_number: NDArray[np.bool]
    is_sign: NDArray[np.bool]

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
        np.array([bool(_NUMBER.fullmatch(stem)) for stem in stems]),
        np.array([bool(_SIGN.fullmatch(stem)) for stem in stems]),
    )


class RepetitionPenalty:
    def __init__(
        self, source: Sequence[int], weight: float, tokenizer: Tokenizer, vocabulary: int
    ) -> None:
        self._pieces, self._weight = _pieces(tokenizer, vocabulary), weight
        # "Hypotension" and "hypotension" are cut into different tokens.
        text = tokenizer.decode(source)
        cases = (np.array(tokenizer.encode(f". {each}")) for each in (text, text.lower()))
        self._source_words = list(map(self._pieces.words, cases))
        words = {*text.lower().split(), *NUMBER_WORDS}
        spellings = "".join(f" {word} {word.capitalize()}\n{word.capitalize()}" for word in words)
        tokens = np.array([*source, *tokenizer.encode(spellings)])
        self._source_pairs = np.column_stack([self._pieces.stem[tokens[:-1]], tokens[1:]])

    def costs(self, beams: Indices, choices: Indices) -> NDArray[np.float32]:
        """Of each beam's choices of the next token, the likeliest first: [beams, choices]."""
        costs = [self._costs(*pair) for pair in zip(beams, choices, strict=True)]
        return self._weight * np.array(costs, np.float32)

    def _costs(self, beam: Indices, choices: Indices) -> NDArray[np.float64]:
        pieces, stems = self._pieces, self._pieces.stem[choices, None]
        if pieces.is_number[beam[-1]]:  # its unit follows, or the rest of it
            return np.zeros(len(choices))
        words = pieces.words(beam)
        is_same = words == stems  # [choices, words]
        in_source = np.max([(each == stems).sum(1) for each in self._source_words], axis=0)
        allowance = FREE_USES + SOURCE_SHARE * in_source
        overuse = np.log((is_same.sum(1) + 1) / allowance).clip(0)
        as_a_word = OVERUSE * overuse + PHRASE * (is_same @ _phrases_before(words))

        firsts, seconds = self._source_pairs.T
        is_known = (seconds[firsts == pieces.stem[beam[-1]]] == choices[:, None]).any(1)
        joins = pieces.joins(beam[-1:], choices)
        costs = np.where(joins, SPELLING * ~is_known, as_a_word * pieces.is_letters[choices])
        # These stay exactly as far behind the likeliest token as the model put them.
        is_held = (pieces.is_number[choices] | pieces.is_sign[choices]) & ~joins
        return np.where(is_held, 0 if is_held[0] else costs[0], costs)


def _phrases_before(words: Indices) -> Indices:
    """For each word, how many phrases would be repeated if it came again now."""
    phrases, matches = np.zeros(len(words), np.int64), np.ones(len(words), bool)
    for back in range(1, min(max(_PHRASE_WORDS), len(words) + 1)):
        matches[:back] = False
        matches[back:] &= words[:-back] == words[-back]
        phrases += matches * (back + 1 in _PHRASE_WORDS)
    return phrases
