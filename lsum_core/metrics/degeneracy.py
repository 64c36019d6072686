"""Text that says nothing. It gets few flags and an easy grade, so it must be ranked apart."""

import re
from collections import Counter

from lsum_core.metrics.ngrams import ngrams

# A system is degenerate if more than this share of its summaries are.
MOST_DEGENERATE = 0.5

_WORD = re.compile(r"[^\W\d_]+")


def is_degenerate(text: str) -> bool:
    """Return whether a text is empty, or is mostly marks, one word, or a loop of words."""
    words, signs = _WORD.findall(text.casefold()), "".join(text.split())
    if not words or sum(map(str.isalnum, signs)) < len(signs) / 2:
        return True
    if max(Counter(words).values()) > len(words) / 2:
        return True
    # Numbers count here, since a true report may repeat one phrase with other figures.
    triples = list(ngrams(re.findall(r"\w+", text.casefold()), 3))
    return bool(triples) and len(set(triples)) <= len(triples) / 2
