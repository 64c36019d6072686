"""Numbers that the source has, but for another treatment, outcome or group than the summary's."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from lsum_core.checks.clauses import topic_of
from lsum_core.checks.evidence import BESIDE
from lsum_core.checks.numbers import Finding
from lsum_core.checks.quantities import Quantity, quantities
from lsum_core.checks.sentences import Sentence
from lsum_core.checks.statements import Statement

_BETWEEN = re.compile(r"[,;] | (?:and|but|while|whereas|compared|versus|vs|than)\b")
_RANGE = re.compile(r" ?(?:-|to|and|±) ?")
_INTERVAL = re.compile(r"(?:CI|CrI|interval|I ?[2²]|\bP)\W{0,4}$|^\S+ ?(?:CI|CrI|confidence)")


class Rival(NamedTuple):
    """A number of the source that fits a claim's words better than the claim's own number does."""

    number: Finding
    statement: Statement
    words: str
    lead: float  # as a share of the weight of those words


def rivals(sentence: Sentence) -> Iterator[Rival]:
    written = sentence.span.of(sentence.summary)
    for number in sentence.numbers:
        claim = number.quantity
        if number.verdict != "supported" or claim.name or claim.date or not number.facts:
            continue
        phrases = _phrases(written, [each for each in quantities(written) if _is_like(each, claim)])
        own = next((p for q, p in phrases if q.start == claim.start - sentence.span.start), written)
        others = " ".join(phrase for _, phrase in phrases if phrase != own)
        spelt_out = sentence.index.abbreviations.spelt_out
        near, far = topic_of(spelt_out(own)), topic_of(spelt_out(others))
        topic = sentence.index.telling({t: w * (1 - BESIDE) for t, w in far.items()} | near)
        right, wrong = [0.0], []
        for statement in dict.fromkeys([*sentence.index.holding(number.facts), *sentence.nearest]):
            starts = {fact.start - statement.span.start for fact in number.facts}
            alike = [q for q in statement.quantities if _is_like(q, claim) or q.start in starts]
            for quantity, phrase in _phrases(statement.text, alike):
                score = _score(topic, spelt_out(phrase), statement)
                if any(quantity.start <= start < quantity.end for start in starts):
                    right.append(score)
                elif not _is_spread(statement.text, quantity):
                    wrong.append((score, statement, quantity.of(statement.text)))
        if wrong and len(right) > 1:
            score, statement, words = max(wrong, key=lambda each: each[0])
            yield Rival(number, statement, words, score - max(right))


def _is_like(one: Quantity, other: Quantity) -> bool:
    return (one.unit, one.counts) == (other.unit, other.counts) and not (one.name or one.date)


def _is_spread(text: str, quantity: Quantity) -> bool:
    before, after = text[max(0, quantity.start - 12) : quantity.start], text[quantity.start :]
    return bool(_INTERVAL.search(before) or _INTERVAL.match(after))


def _phrases(text: str, numbers: Sequence[Quantity]) -> list[tuple[Quantity, str]]:
    """Cut a sentence between its numbers, and return each with its part. A range stays whole."""
    cuts, firsts = [0], [0]
    for one, other in pairwise(numbers):
        breaks = list(_BETWEEN.finditer(text, one.end, other.start))
        if breaks and not _RANGE.fullmatch(text, one.end, other.start):
            cuts.append(breaks[-1].start())
        firsts.append(len(cuts) - 1)
    cuts.append(len(text))
    return [(q, text[cuts[at] : cuts[at + 1]]) for q, at in zip(numbers, firsts, strict=False)]


def _score(topic: Mapping[str, float], phrase: str, statement: Statement) -> float:
    near = topic_of(f"{statement.heading} {phrase}")
    shared = (w * (1 if t in near else 0.5) for t, w in topic.items() if t in statement.terms)
    return sum(shared) / (sum(topic.values()) or 1)
