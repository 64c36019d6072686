"""What a sentence is about: its numbers and content words, in one form for lay and expert."""

import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from lsum_core.checks.words import commonness, unify_marks
from lsum_core.text.span import Span
from lsum_core.text.stemming import stem

# Each line has phrases that stand for one thing, as a lay summary and an abstract may word it.
SYNONYMS = Path(__file__).with_name("synonyms.txt")
LONGEST_PHRASE = 4  # words

_WORD = re.compile(r"[^\W\d_]{1,40}|\d+(?:[.,]\d+)*")
_STOP_WORD_ZIPF = 5.9  # Words as common as "the", "of" and "were" have no weight.
_CONTRACTION = re.compile(r"n't\b")
_NUMBER_WEIGHT = 20  # A word weighs from 6 to 40, and more the rarer it is.
_WEIGHTLESS_ZIPF, _HEAVIEST_ZIPF = 6.5, 2.5


@dataclass(frozen=True)
class Term(Span):
    key: str  # the same for all the term's forms and synonyms
    weight: int


def terms(sentence: str) -> Iterator[Term]:
    """Yield the terms in order, with a phrase that has synonyms as one."""
    words, at = list(_WORD.finditer(_CONTRACTION.sub("   ", unify_marks(sentence)))), 0
    roots = [root(word[0]) for word in words]
    while at < len(words):
        phrase: tuple[str, ...] = ()
        if roots[at] in _first_words():
            phrases = (tuple(roots[at : at + n]) for n in range(LONGEST_PHRASE, 0, -1))
            phrase = next((each for each in phrases if each in _synonyms()), ())
        key, weight = _synonyms().get(phrase) or (roots[at], _weight(words[at][0].lower()))
        first, at = at, at + max(1, len(phrase))
        if weight:
            yield Term(words[first].start(), words[at - 1].end(), key, weight)


def weights(sentence: str) -> dict[str, int]:
    """Return the weight of each of a sentence's terms."""
    return {term.key: term.weight for term in terms(sentence)}


def share(topic: Mapping[str, float], among: Container[str]) -> float:
    """Return the share of a topic's weight whose terms are among these, or 0 if it has none."""
    return sum(w for term, w in topic.items() if term in among) / (sum(topic.values()) or 1)


def keys_of(words: str) -> frozenset[str]:
    """Return the keys of the terms in a list of words and phrases, with commas between them."""
    return frozenset(term.key for phrase in words.split(",") for term in terms(phrase))


@lru_cache(maxsize=1 << 16)
def root(word: str) -> str:
    """Return one form for a word's inflections and spellings, or for a number's groupings."""
    return word.replace(",", "") if word[0].isdigit() else stem(_respelt(word.lower()))


def _respelt(word: str) -> str:
    """Return one spelling for British and American: "oedema" and "edema", "-ise" and "-ize"."""
    return re.sub(r"[ao](?=e[a-rt-z]|es.)|(?<=...o)u(?=r)", "", word).replace("iz", "is")


@lru_cache(maxsize=1 << 16)
def _weight(word: str) -> int:
    if word[0].isdigit():
        return _NUMBER_WEIGHT
    if (zipf := commonness(word)) >= _STOP_WORD_ZIPF:
        return 0
    return round(10 * (_WEIGHTLESS_ZIPF - max(zipf, _HEAVIEST_ZIPF)))


@cache
def _first_words() -> frozenset[str]:
    return frozenset(phrase[0] for phrase in _synonyms())


@cache
def _synonyms() -> dict[tuple[str, ...], tuple[str, int]]:
    """Return the key and the weight of each phrase, which are those of its line's first."""
    table: dict[tuple[str, ...], tuple[str, int]] = {}
    for line in SYNONYMS.read_text(encoding="utf-8").splitlines():
        phrases = [tuple(phrase.split()) for phrase in line.split(", ")]
        weight = max(10, *map(_weight, phrases[0]))
        table |= {tuple(map(root, phrase)): (" ".join(phrases[0]), weight) for phrase in phrases}
    return table
