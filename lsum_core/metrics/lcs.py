"""The words that ROUGE-Lsum counts, found on bit vectors where rouge-score fills a table.

Two sentences can have several longest common subsequences, and the score depends on which one is
taken. This takes the one that rouge-score does.
"""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

Words = tuple[str, ...]


def union_hits(summary: Sequence[Words], reference: Sequence[Words]) -> int:
    """Count the reference's words in the union of its subsequences with the summary's sentences."""
    union = 0
    for sentence in summary:
        union |= _subsequences(tuple(reference), sentence)
    wanted = enumerate(chain.from_iterable(reference))
    matched = Counter(word for place, word in wanted if union >> place & 1)
    return (matched & Counter(chain.from_iterable(summary))).total()


@lru_cache(maxsize=1 << 10)  # The baselines of a document share their sentences.
def _subsequences(reference: tuple[Words, ...], other: Words) -> int:
    found = 0
    for sentence in reversed(reference):
        found = found << len(sentence) | _subsequence(
            _position_masks(sentence), len(sentence), other
        )
    return found


@lru_cache(maxsize=1 << 10)
def _position_masks(sentence: Words) -> dict[str, int]:
    places: dict[str, int] = {}
    for place, word in enumerate(sentence):
        places[word] = places.get(word, 0) | 1 << place
    return places


def _subsequence(places: dict[str, int], length: int, other: Words) -> int:
    """Return a bit mask of a sentence's words in its longest subsequence with `other`."""
    # `flat` is a column of the table: a bit is clear where the length rises from the row before.
    flat = ahead = (1 << length) - 1
    columns = []
    for word in other:
        if matches := places.get(word, 0):
            kept = flat & matches
            flat = (flat + kept) | (flat - kept)
        columns.append((matches, matches | ~flat))
    found = 0
    for matches, stops in reversed(columns):
        if not (row := (stops & ahead).bit_length()):
            break
        ahead = (1 << row) - 1
        if matches >> row - 1 & 1:
            found |= 1 << row - 1
            ahead >>= 1
    return found
