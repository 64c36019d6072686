"""Whether a study was done in animals or cells, which a lay reader would take for people."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lsum_core.summarizers.extract.topics import Item
from lsum_core.text.span import Span

_OF_A_LABORATORY = r"mice|rats|zebrafish|rabbits|hamsters|ferrets|macaques|piglets|guinea pigs"
_ANIMALS = rf"{_OF_A_LABORATORY}|dogs|cats|pigs|sheep|goats|horses|cattle|cows|monkeys|chickens"
_TREATED = (
    r"(?:were (?:\w+ly )?(?:given|treated|fed|randomi[sz]ed|assigned|allocated|divided|injected"
    r"|exposed|enrolled|studied|incubated)|received|underwent)"
)
# The animal must be what was studied, and not where a bite, a food or a product came from.
_STUDIED = re.compile(
    rf"\b(?:(?P<animals>in (?:[\w()/+-]+ ){{0,3}}(?:{_OF_A_LABORATORY})"
    r"|(?:knockout|transgenic) mice"
    r"|(?:mouse|murine|rat|rodent|rabbit|canine|porcine|ovine|primate|animal) models?"
    rf"|(?<!by )(?<!with )(?<!to )(?<!owned )(?:{_ANIMALS})(?: with(?: [\w-]+){{1,3}})? {_TREATED}"
    rf"|(?:enrolled|assigned|randomi[sz]ed|treated|studied|gave) [\d,]+ (?:\w+ )?(?:{_ANIMALS}))"
    r"|cell lines?|cultured(?: \w+){0,2} cells|cells were (?:cultured|exposed|incubated))\b",
    re.I,
)
SAYS_SO = re.compile(rf"\b(?:{_ANIMALS}|mouse|murine|rat|rodents?|animals?|cell lines?)\b")


class Laboratory(NamedTuple):
    subjects: str  # in words that follow "in"
    evidence: Span


def laboratory(items: Sequence[Item]) -> Laboratory | None:
    for item in [item for item in items if item.topic != "problem"] or items:
        if named := _STUDIED.search(item.statement.plain):
            species = re.search(rf"\b(?:{_ANIMALS})\b", named[0].lower())
            kind = "animals" if named["animals"] else "cells in a laboratory"
            return Laboratory(species[0] if species else kind, item.statement.span)
    return None
