"""A sentence's wrong numbers, and those that belong to another treatment, outcome or group."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from lsum_core.checks.evidence.clauses import topic_of
from lsum_core.checks.evidence.sentences import Doubt, Sentence
from lsum_core.checks.evidence.statements import Statement
from lsum_core.checks.flags import Flag, quoted
from lsum_core.checks.numbers.judge import Finding
from lsum_core.checks.numbers.quantities import Quantity, quantities

LEAD = 0.1  # A rival number must have this much more of the claim's words around it, by weight.
OF_ANOTHER = 0.3  # A word of the claim counts this much if it goes with another of its numbers.
FARTHER = 0.5  # One of the source counts this much if it does.

_BETWEEN = re.compile(r"[,;] | (?:and|but|while|whereas|compared|versus|vs|than)\b")
_RANGE = re.compile(r" ?(?:-|to|and|±) ?")
_INTERVAL = re.compile(r"(?:CI|CrI|interval|I ?[2²]|\bP)\W{0,4}$")
_INCLUDED = re.compile(r"\b(?:includ|identif|total|met the|found|involv|eligible)", re.I)
_WE_FOUND = re.compile(r"\b(?:found|included?|identified|total)\b(?!.*(?:;|, and))", re.I)


def wrong_numbers(sentence: Sentence) -> Iterator[Flag]:
    """Flag each number that the source lacks, or has with another unit, sign or direction."""
    for number in sentence.numbers:
        if number.verdict != "supported":
            shown = sentence.index.holding(number.facts) or sentence.evidence
            source = [each.span for each in shown]
            yield Flag.at(number.quantity, sentence.summary, "number", number.reason, source=source)


def misplaced_numbers(sentence: Sentence) -> Iterator[Doubt]:
    """Doubt a number if another of its kind has more of the claim's words around it."""
    for number in sentence.numbers:
        claim = number.quantity
        is_amount = number.verdict == "supported" and (claim.unit or claim.counts)
        if not is_amount or _is_total(sentence, number):
            continue
        words = _words_around(sentence, claim)
        right, wrong = list[float](), list[tuple[float, Statement, str]]()
        for statement, quantity, phrase, is_right in _candidates(sentence, number):
            score = _score(sentence.index.telling(words), phrase, statement)
            if is_right:
                right.append(score)
            else:
                wrong.append((score, statement, quantity.of(statement.text)))
        if not wrong or not right:
            continue
        score, closest, rival = max(wrong, key=lambda each: each[0])
        if score - max(right) > LEAD:
            reason = f"For this, the source seems to give {quoted(rival)}."
            flag = Flag.at(claim, sentence.summary, "number", reason, source=[closest.span])
            # The clear case is a sentence with two groups' numbers, which the claim has swapped.
            has_both = closest in sentence.index.holding(number.facts)
            yield Doubt(flag, has_both and sentence.restates(words, closest))


def _is_total(sentence: Sentence, number: Finding) -> bool:
    """Return whether both texts give a count as that of all the studies, or all their people."""
    before = sentence.summary[sentence.span.start : number.quantity.start]
    is_given = any(_INCLUDED.search(each.text) for each in sentence.index.holding(number.facts))
    return bool(number.quantity.counts and is_given and _WE_FOUND.search(before))


def _words_around(sentence: Sentence, claim: Quantity) -> dict[str, float]:
    written, start = sentence.span.of(sentence.summary), claim.start - sentence.span.start
    phrases = _phrases(written, [each for each in quantities(written) if _is_like(each, claim)])
    own = next((phrase for each, phrase in phrases if each.start == start), written)
    near = topic_of(sentence.index.abbreviations.spelt_out(own))
    return {t: w * (1 if t in near else OF_ANOTHER) for t, w in topic_of(sentence.claim).items()}


def _candidates(
    sentence: Sentence, number: Finding
) -> Iterator[tuple[Statement, Quantity, str, bool]]:
    """Yield the source's numbers of this one's kind, with their words, and whether they agree."""
    claimed = {fact.value for each in sentence.numbers for fact in each.facts}
    for statement in dict.fromkeys([*sentence.index.holding(number.facts), *sentence.nearest]):
        starts = {fact.start - statement.span.start for fact in number.facts}
        alike = [
            q for q in statement.quantities if _is_like(q, number.quantity) or q.start in starts
        ]
        for quantity, phrase in _phrases(statement.text, alike):
            is_right = any(quantity.start <= start < quantity.end for start in starts)
            is_bound = _INTERVAL.search(statement.text, max(0, quantity.start - 12), quantity.start)
            if is_right or not (
                is_bound or quantity.value in claimed or statement.role == "search"
            ):
                yield statement, quantity, statement.abbreviations.spelt_out(phrase), is_right


def _is_like(one: Quantity, other: Quantity) -> bool:
    is_amount = not (one.name or one.date or one.role)
    return is_amount and (one.unit, one.counts) == (other.unit, other.counts)


def _phrases(text: str, numbers: Sequence[Quantity]) -> list[tuple[Quantity, str]]:
    """Cut a sentence between its numbers, and return each with its part. A range stays whole."""
    cuts, parts = [0], [0]
    for one, other in pairwise(numbers):
        breaks = list(_BETWEEN.finditer(text, one.end, other.start))
        if breaks and not _RANGE.fullmatch(text, one.end, other.start):
            cuts.append(breaks[-1].start())
        parts.append(len(cuts) - 1)
    cuts.append(len(text))
    return [(q, text[cuts[at] : cuts[at + 1]]) for q, at in zip(numbers, parts, strict=False)]


def _score(words: Mapping[str, float], phrase: str, statement: Statement) -> float:
    near = topic_of(f"{statement.heading} {phrase}")
    shared = (w * (1 if t in near else FARTHER) for t, w in words.items() if t in statement.terms)
    return sum(shared) / (sum(words.values()) or 1)
