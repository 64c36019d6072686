"""Penalties that keep a summary from going round in circles, in place of a ban on repeated n-grams.

A ban counts tokens, so a drug whose name is three tokens long can be spelt right only once. The
penalties count words, and the source says how often each is worth using. They must not change
what is said, so they neither add nor remove a number, a negation or a word with an opposite.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from lsum_core.checks.numbers.numerals import NUMBER_WORDS
from lsum_core.decoding.processors.base import Indices, LogitsProcessor, Scores
from lsum_core.text.polarity import NEGATIONS, OPPOSED
from lsum_core.text.tokenizer import Tokenizer

# The penalties are in nats, at a repetition_cost of 1.
OVERUSE = 3.0  # This multiplies the log of how far a word is over its allowance.
PHRASE = 1.0  # This is paid for each earlier run of 3 to 6 words that a word would repeat.
SPELLING = 4.0  # This is paid for joining two parts of a word that the source never joins.
# A word's allowance is this share of its uses in the source, and so many more.
SOURCE_SHARE, FREE_USES = 0.5, 1.5

_PHRASE_WORDS = range(3, 7)
_NUMBER = re.compile(rf".*\d.*|{'|'.join(NUMBER_WORDS)}")
_SIGN = re.compile(
    rf"{OPPOSED.pattern}|{'|'.join(NEGATIONS)}"
    r"|(?:do|does|did|is|are|was|were|has|have|had|could|would|should)n"
)


@dataclass(frozen=True)
class _Vocabulary:
    """What each token of the vocabulary spells."""

    stem: Indices  # It is the same for " trial", "Trial" and "trial".
    is_letters: NDArray[np.bool]  # A space before the letters does not count.
    is_spaced: NDArray[np.bool]
    is_number: NDArray[np.bool]
    is_sign: NDArray[np.bool]

    def joins(self, before: Indices, tokens: Indices) -> NDArray[np.bool]:
        return self.is_letters[before] & self.is_letters[tokens] & ~self.is_spaced[tokens]

    def words(self, tokens: Indices) -> Indices:
        """Return the words of a text, each as the stem of its first token."""
        before, tokens = tokens[:-1], tokens[1:]
        return self.stem[tokens[self.is_letters[tokens] & ~self.joins(before, tokens)]]


@lru_cache(maxsize=1)
def _vocabulary(tokenizer: Tokenizer, size: int) -> _Vocabulary:
    texts = [tokenizer.piece(token) for token in range(max(size, len(tokenizer)))]
    stems = [text.lstrip(" ").casefold() for text in texts]
    numbers = {stem: number for number, stem in enumerate(stems)}
    return _Vocabulary(
        np.array([numbers[stem] for stem in stems]),
        np.array([stem.isalpha() for stem in stems]),
        np.array([text[:1] == " " for text in texts]),
        np.array([bool(_NUMBER.fullmatch(stem)) for stem in stems]),
        np.array([bool(_SIGN.fullmatch(stem)) for stem in stems]),
    )


class RepetitionPenalty(LogitsProcessor):
    top_k = 16  # The penalties decide among this many of a beam's likeliest tokens.

    def __init__(
        self, source: Sequence[int], weight: float, tokenizer: Tokenizer, size: int
    ) -> None:
        self._vocabulary, self._weight = _vocabulary(tokenizer, size), weight
        # "Hypotension" and "hypotension" are cut into different tokens.
        text = tokenizer.decode(source)
        cases = (np.array(tokenizer.encode(f". {each}")) for each in (text, text.lower()))
        self._source_words = list(map(self._vocabulary.words, cases))
        words = {*text.lower().split(), *NUMBER_WORDS}
        tokens = np.array([*source, *tokenizer.spellings(words)])
        self._source_pairs = np.column_stack([self._vocabulary.stem[tokens[:-1]], tokens[1:]])

    def penalties(self, beams: Indices, choices: Indices) -> Scores:
        penalties = [self._of_beam(*pair) for pair in zip(beams, choices, strict=True)]
        return self._weight * np.array(penalties, np.float32)

    def _of_beam(self, beam: Indices, choices: Indices) -> NDArray[np.float64]:
        vocabulary, stems = self._vocabulary, self._vocabulary.stem[choices, None]
        if vocabulary.is_number[beam[-1]]:  # Its unit follows, or the rest of the number.
            return np.zeros(len(choices))
        words = vocabulary.words(beam)
        is_same = words == stems  # [choices, words]
        in_source = np.max([(each == stems).sum(1) for each in self._source_words], axis=0)
        allowance = FREE_USES + SOURCE_SHARE * in_source
        overuse = np.log((is_same.sum(1) + 1) / allowance).clip(0)
        as_a_word = OVERUSE * overuse + PHRASE * (is_same @ _phrases_before(words))

        firsts, seconds = self._source_pairs.T
        is_known = (seconds[firsts == vocabulary.stem[beam[-1]]] == choices[:, None]).any(1)
        joins = vocabulary.joins(beam[-1:], choices)
        penalties = np.where(
            joins, SPELLING * ~is_known, as_a_word * vocabulary.is_letters[choices]
        )
        # Numbers and signs stay exactly as far behind the likeliest token as they were.
        is_held = (vocabulary.is_number[choices] | vocabulary.is_sign[choices]) & ~joins
        return np.where(is_held, 0 if is_held[0] else penalties[0], penalties)


def _phrases_before(words: Indices) -> Indices:
    """Return, for each word, how many phrases would be repeated if it came again now."""
    phrases, matches = np.zeros(len(words), np.int64), np.ones(len(words), bool)
    for back in range(1, min(max(_PHRASE_WORDS), len(words) + 1)):
        matches[:back] = False
        matches[back:] &= words[:-back] == words[-back]
        phrases += matches * (back + 1 in _PHRASE_WORDS)
    return phrases
