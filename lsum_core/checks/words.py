"""The words of a text as the checks compare them. Nothing here moves a character's place."""

import re
from functools import lru_cache

from wordfreq import zipf_frequency

_PLAIN = str.maketrans(
    dict.fromkeys("\u02d7\u2010\u2011\u2012\u2013\u2043\u2212\u2796\ufe58\ufe63\uff0d", "-")
    | dict.fromkeys("\t\xa0\u1680\u202f\u205f\u2060\u3000\ufeff", " ")
    | dict.fromkeys(map(chr, range(0x2000, 0x200C)), " ")  # from the en quad to the zero width
    | dict.fromkeys("\u0387\u2027\u2219\u22c5\u2e31\u30fb\uff65", "·")
    | {"\u2019": "'", "\u03bc": "\xb5", "\uff05": "%"}
)

WORD = re.compile(r"[^\W\d_]+")


def unify_marks(text: str) -> str:
    """Return the text with one kind of hyphen, space, raised dot and apostrophe."""
    return text.translate(_PLAIN)


@lru_cache(maxsize=1 << 16)
def commonness(word: str) -> float:
    """Return a word's Zipf frequency: 3 is once in a million words, and 6 once in a thousand."""
    return zipf_frequency(word, "en")
