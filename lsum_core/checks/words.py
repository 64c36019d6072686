"""The words of a text as the checks compare them. Nothing here moves a character's place."""

import re
from functools import lru_cache

from wordfreq import zipf_frequency

_PLAIN = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-")
    | dict.fromkeys("\t\xa0\u2002\u2003\u2007\u2009\u200a\u202f", " ")
    | {"\u2019": "'", "\u03bc": "\xb5", "\uff05": "%"}
)

WORD = re.compile(r"[^\W\d_]+")


def unify_marks(text: str) -> str:
    """Return the text with one kind of hyphen, space and apostrophe."""
    return text.translate(_PLAIN)


@lru_cache(maxsize=1 << 16)
def commonness(word: str) -> float:
    """Return a word's Zipf frequency: 3 is once in a million words, and 6 once in a thousand."""
    return zipf_frequency(word, "en")
