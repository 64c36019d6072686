"""The words around each number, which show when a number stands in another's place."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise, takewhile

from lsum_core.checks.numbers.quantities import Quantity

REACH = 8  # words on each side
FEWEST_SHARED = 5  # Two numbers are in the same place if they share this many words around them.
LEAD = 3  # A rival must share this many words more than any place that has the right number.
MOST_COMPARED = 200  # source numbers for each of a summary's, so that a table costs little

_WORD = re.compile(r"\w+|[.\n](?!\w)")

Context = tuple[tuple[str, ...], tuple[str, ...]]  # the words before, nearest first, and after


class NumberContexts:
    def __init__(self, text: str, stated: Sequence[Quantity]) -> None:
        words: list[str] = []
        places = {}
        for before, each in pairwise([Quantity(0, 0, 0), *stated]):
            words += _WORD.findall(text[before.end : each.start].lower())
            places[each] = len(words)
            words.append(f"{each.value:g}")
        words += _WORD.findall(text[stated[-1].end :].lower()) if stated else []
        self._contexts = {
            each: (
                _same_sentence(words[max(0, at - REACH) : at][::-1]),
                _same_sentence(words[at + 1 : at + 1 + REACH]),
            )
            for each, at in places.items()
        }
        self._by_neighbour: dict[tuple[int, str], list[Quantity]] = defaultdict(list)
        for each, context in self._contexts.items():
            for key in _neighbours(context):
                self._by_neighbour[key].append(each)

    def context(self, quantity: Quantity) -> Context:
        return self._contexts[quantity]

    def rival(self, context: Context, agrees: Callable[[Quantity], bool]) -> Quantity | None:
        """Return the number whose context fits best, unless one that `agrees` is nearly as good."""
        near = (self._by_neighbour.get(key, [])[:MOST_COMPARED] for key in _neighbours(context))
        shared = {each: _shared(context, self._contexts[each]) for some in near for each in some}
        best = max(shared, key=shared.__getitem__, default=None)
        if best is None or shared[best] < FEWEST_SHARED:
            return None
        close = (each for each, count in shared.items() if count > shared[best] - LEAD)
        return None if any(map(agrees, close)) else best


def _same_sentence(words: Sequence[str]) -> tuple[str, ...]:
    """Return the words up to the edge of their sentence."""
    return tuple(takewhile(lambda word: word not in ".\n", words))


def _neighbours(context: Context) -> list[tuple[int, str]]:
    return [(side, words[0]) for side, words in enumerate(context) if words]


def _shared(one: Context, other: Context) -> int:
    sides = (map(str.__eq__, mine, theirs) for mine, theirs in zip(one, other, strict=True))
    return sum(sum(takewhile(bool, side)) for side in sides)
