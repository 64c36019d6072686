"""Which numbers of a summary claim something, and which are only the base of a share."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lsum_core.checks.numbers.quantities import Quantity
from lsum_core.checks.numbers.units import PERCENT, SOMETHING

REACH = 300  # The 25 of "Of 100 women, 25" lies within this many characters of its base.
NEIGHBOURS = 6  # A share is looked for among this many numbers after a base.

_THE = re.compile(r"\b(the|these|those) $", re.I)
_EVERY = re.compile(r"\b(every|each|per) $", re.I)
_BASE = re.compile(
    r"\b(?:(?:every|each|per|out of) (?=10\b)"
    r"|(?:every|each|per|among|if|in|for|(?<!total )of) (?=100|1,0|10,0))"
    r"(10{1,5}|10{0,2},000)\b(?![.,]\d| ?%)",
    re.I,
)
_STOP = re.compile(r"[.?!]\s|\n")


def claims(text: str, stated: Sequence[Quantity]) -> Iterator[Quantity]:
    """Yield the numbers that claim something, unlike "one of them" or "for every 100 people"."""
    for at, each in enumerate(stated):
        words, before = each.of(text).lower(), text[max(0, each.start - 8) : each.start]
        counts_nothing = each.counts in ("", SOMETHING, "groups") and not each.unit
        is_pronoun = counts_nothing and (words == "one" or (words == "two" and _THE.search(before)))
        is_idiom = words == "one day" and re.search(r"(?:ould|may|ght|will|can) $", before)
        if not (is_pronoun or is_idiom) and not _is_base(
            text, each, stated[at + 1 : at + 1 + NEIGHBOURS]
        ):
            yield each


def _is_base(text: str, quantity: Quantity, later: Sequence[Quantity]) -> bool:
    """Return whether a number is a share's base. "In 1000 women" is one only if a share follows."""
    bases = _BASE.finditer(text, max(0, quantity.start - 14), quantity.end + 2)
    if not _can_be_people(quantity) or not any(base.start(1) == quantity.start for base in bases):
        return False
    return bool(_EVERY.search(text, max(0, quantity.start - 6), quantity.start)) or any(
        _can_be_people(share)
        and share.value < quantity.value
        and not _STOP.search(text, quantity.end, share.start)
        for share in later
    )


def _can_be_people(quantity: Quantity) -> bool:
    is_other = quantity.unit or quantity.date or quantity.name or quantity.role
    return not is_other and quantity.counts != "studies"


def as_share(text: str, claim: Quantity) -> Iterator[Quantity]:
    """Yield a number as a percentage of each base before it: 25% for "Of every 100 women, 25"."""
    if not _can_be_people(claim):
        return
    for base in _BASE.finditer(_STOP.split(text[max(0, claim.start - REACH) : claim.start])[-1]):
        share = 100 / int(base[1].replace(",", ""))
        yield replace(
            claim, value=claim.value * share, step=claim.step * share, unit=PERCENT, counts=""
        )
