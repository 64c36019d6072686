"""The source's findings about other treatments than a claim's, which are no evidence for it.

An entailment model that reads "A lowers pain" beside any sentence about B takes "B lowers pain"
for entailed. So such findings are kept from it.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lsum_core.checks.evidence.clauses import comparators, topic_of
from lsum_core.checks.evidence.sentences import Sentence
from lsum_core.checks.evidence.statements import Statement
from lsum_core.checks.evidence.terms import terms
from lsum_core.checks.words import commonness

RARE = 3.5  # A drug's name is under this Zipf frequency, unlike "urine" or "hormone".

# These are the commonest endings of drugs' international names.
_DRUG = re.compile(
    r"\w{3,}(?:mab|nib|cept|[cmrtx]in|ine|ane|one|ole|olol|pril|artan|aban|atran|ase|ide|pam|fen"
    r"|vir|ate|azid|cillin|xel|ium|erol|amol|adol|ogen|idol|oxib)s?",
    re.I,
)
_ADDED = re.compile(r"\b(?:add(?:ed|ing|ition)|adjunct\w*|plus|combined with|on top of)\b", re.I)
_ALONE = re.compile(r"\b(?:instead of|in place of|on (?:its|their) own|by itself)\b", re.I)


class Swap(NamedTuple):
    """A sentence of the source that has one treatment where the claim has another."""

    statement: Statement
    ours: str
    theirs: str


def swaps(sentence: Sentence) -> Iterator[Swap]:
    """Yield those of the nearest sentences that are about something else than the claim."""
    if sentence.subject != "study" or not any(each.asserts for each in sentence.clauses):
        return
    for statement in sentence.nearest:
        if statement.is_report and (swap := _swap(sentence, statement)):
            yield Swap(statement, *swap)


def _swap(sentence: Sentence, statement: Statement) -> tuple[str, str] | None:
    claim, source = sentence.claim, f"{statement.heading}, {statement.plain}"
    ours = [name for key, name in _drugs(claim).items() if key not in statement.terms]
    theirs = [name for key, name in _drugs(source).items() if key not in sentence.terms]
    if ours and theirs:
        return ours[0], theirs[0]
    # A comparator in words that the source never uses may be a lay name for the right one.
    known = {key: words for key, words in _compared(claim).items() if key in sentence.index}
    other = _compared(source)
    if _is_absent(known, statement.terms) and _is_absent(other, sentence.terms):
        return next(iter(known.values())), next(iter(other.values()))
    added, alone = _ADDED.search(source), _ALONE.search(claim)
    return (alone[0], added[0]) if added and alone and not _ADDED.search(claim) else None


def _is_absent(named: Mapping[str, str], among: Mapping[str, int]) -> bool:
    return bool(named) and named.keys().isdisjoint(among)


def _drugs(text: str) -> dict[str, str]:
    words = ((term.key, term.of(text)) for term in terms(text))
    return {key: w for key, w in words if _DRUG.fullmatch(w) and commonness(w.lower()) < RARE}


def _compared(text: str) -> dict[str, str]:
    return {key: phrase.strip() for phrase in comparators(text) for key in topic_of(phrase)}
