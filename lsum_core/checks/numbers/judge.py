"""Whether the source supports each number of a summary."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from lsum_core.checks.numbers.claims import as_share, claims
from lsum_core.checks.numbers.contexts import MOST_COMPARED, NumberContexts
from lsum_core.checks.numbers.directions import OPPOSITES
from lsum_core.checks.numbers.implied import implied
from lsum_core.checks.numbers.quantities import Quantity, quantities
from lsum_core.checks.numbers.rounding import is_fair_rounding
from lsum_core.checks.numbers.units import (
    FREQUENCY,
    PERCENT,
    SOMETHING,
    Unit,
    counted_after,
    schedule_after,
    units_in,
)
from lsum_core.checks.words import unify_marks
from lsum_core.text.polarity import DOWN, UP
from lsum_core.text.sentences import ParsedText

Verdict = Literal["supported", "unsupported", "misplaced"]
DAY = "day of a month"

LOOK_BACK, LOOK_AHEAD = 60, 30  # characters around a number, for "less" or "more"

_EVERY = re.compile(r"\bevery (?:\w+(?: to | or |-))?$", re.I)
_DIRECTION = re.compile(rf"\b(?!more than)(?:(?P<down>{DOWN})|{UP})\b", re.I)


@dataclass(frozen=True)
class Finding:
    """What the source says of one number of a summary."""

    quantity: Quantity
    verdict: Verdict
    reason: str = ""
    # These are the source's numbers that support it, in order, or else the one in the reason.
    facts: tuple[Quantity, ...] = ()


class SourceNumbers:
    """The numbers that a source states or implies, against which a summary's are judged."""

    def __init__(self, source: ParsedText) -> None:
        self._text, self._sentences = unify_marks(source.text), source.spans
        stated = quantities(source.text)
        self._contexts = NumberContexts(self._text, stated)
        self._numerators = {each.parts[0] for each in stated if each.parts and each.unit == PERCENT}
        facts = [*stated, *(part for each in stated for part in each.parts)]
        facts += [Quantity(f.start, f.end, float(f.date[1]), counts=DAY) for f in stated if f.date]
        self._written, self._frequencies = set(facts), list(filter(_is_frequency, stated))
        # The "half" of "less than half of them" is already there, with its bound.
        known = {(each.end, each.value, each.unit) for each in stated}
        facts += [f for f in implied(self._text) if (f.end, f.value, f.unit) not in known]
        self._by_unit: dict[Unit | None, list[Quantity]] = defaultdict(list)
        for fact in sorted(facts, key=_magnitude):
            self._by_unit[fact.unit].append(fact)
        self._units = cache(lambda number: units_in(self._sentences[number].of(self._text)))

    def _near(self, claim: Quantity, *, converted: bool = True) -> Iterator[Quantity]:
        """Yield the source's numbers that are within a factor of two of the claim."""
        for unit, facts in self._by_unit.items():
            ratio = claim.unit.ratio_to(unit) if converted and claim.unit and unit else 1
            if ratio is not None:
                size = _magnitude(claim) * ratio
                at = bisect_left(facts, size, key=_magnitude)
                low = max(at - MOST_COMPARED, bisect_left(facts, size / 2, key=_magnitude))
                yield from facts[
                    low : min(at + MOST_COMPARED, bisect_right(facts, size * 2, key=_magnitude))
                ]

    def judge(self, summary: str) -> list[Finding]:
        """Return a finding for each number that the summary claims."""
        text, stated = unify_marks(summary), quantities(summary)
        others = NumberContexts(text, stated)
        findings = [self._judge(text, claim) for claim in claims(text, stated)]
        for at, finding in enumerate(findings):
            is_amount = finding.verdict == "supported" and not finding.quantity.role
            if is_amount and (rival := self._rival(text, finding, others)):
                reason = f"In this place the source has {self._quoted(rival)}."
                findings[at] = Finding(finding.quantity, "misplaced", reason, (rival,))
        return list(_without_repeats(text, findings))

    def lacks(self, text: str, after: int = 0) -> bool:
        """Return whether the text has an unsupported number that ends beyond `after`."""
        late = (each for each in claims(unify_marks(text), quantities(text)) if each.end > after)
        return any(self._judge(unify_marks(text), each).verdict == "unsupported" for each in late)

    def _judge(self, text: str, claim: Quantity) -> Finding:
        is_counts = bool(claim.parts) and claim.unit == PERCENT and not claim.is_rate
        shares = list(as_share(text, claim))
        pairs = (
            (fact, reading)
            for reading in ([] if is_counts else [claim, *shares])
            for fact in self._near(reading)
            # The 20 of "20 in 100" does not support that of "Of 1000 women, 20 died".
            if not (shares and fact in self._numerators)
        )
        if facts := [fact for fact, reading in pairs if self._supports(fact, reading, text)]:
            return _supported(claim, facts)
        if claim.parts and not claim.is_rate:
            findings = [self._judge(text, part) for part in claim.parts]
            failed = next((each for each in findings if each.verdict != "supported"), None)
            if failed:
                return replace(failed, quantity=claim)
            return _supported(claim, (fact for each in findings for fact in each.facts))
        if claim.parts and (facts := self._in_one_sentence(text, claim.parts)):
            return _supported(claim, facts)
        return self._mismatch(claim)

    def _mismatch(self, claim: Quantity) -> Finding:
        if _is_frequency(claim):
            return self._other_frequency(claim)
        same = [
            fact
            for fact in self._near(claim, converted=False)
            if abs(fact.value) == abs(claim.value)
            and not (fact.name or claim.name)
            and (not (fact.is_rate or claim.is_rate) or _is_reversed(fact, claim))
            and fact in self._written
        ]
        if not same:
            what = "date" if claim.date else "name" if claim.name else "number"
            return Finding(claim, "unsupported", f"The source does not have this {what}.")
        alike = [f for f in same if f.unit == claim.unit and bool(f.date) == bool(claim.date)]
        fact = max(alike or same, key=lambda f: (not f.role, bool(f.unit or f.counts)))
        if fact.value != claim.value:
            reason = f"The source has the other sign: {self._quoted(fact)}."
            return Finding(claim, "unsupported", reason, (fact,))
        is_misplaced = claim.counts and not _is_reversed(fact, claim)
        verdict: Verdict = "misplaced" if is_misplaced else "unsupported"
        return Finding(claim, verdict, self._difference(fact, claim), (fact,))

    def _other_frequency(self, claim: Quantity) -> Finding:
        if len({(each.value, each.unit) for each in self._frequencies[:MOST_COMPARED]}) != 1:
            return Finding(claim, "unsupported", "The source does not say that it is this often.")
        fact = self._frequencies[0]
        return Finding(claim, "unsupported", f"The source says {self._quoted(fact)}.", (fact,))

    def _difference(self, fact: Quantity, claim: Quantity) -> str:
        """Say how the source uses a number that has the claim's value and does not support it."""
        quoted = self._quoted(fact)
        if fact.role == "citation":
            return "The source has this number only as a citation."
        if fact.role == "confidence level":
            return f"The source has {quoted} only as the level of a confidence interval."
        if _has_opposite_bound(fact, claim):
            if fact.hedge_words.startswith("or "):
                return f"The source says {quoted} {fact.hedge_words}."
            return f"The source says {fact.hedge_words} {quoted}."
        if _has_opposite_direction(fact, claim):
            return f"The source has the other direction: \u201c{fact.direction_words}\u201d."
        if claim.date:
            return f"The source has another date: {quoted}."
        if not (fact.unit or fact.counts or fact.date):
            return "The source does not give this number with this unit."
        if fact.unit and claim.unit and replace(fact.unit, per=()) == replace(claim.unit, per=()):
            return f"The source has {quoted}, which is another amount."
        return f"The source gives this number for something else, as in {quoted}."

    def _supports(self, fact: Quantity, claim: Quantity, text: str) -> bool:
        if _has_another_role(fact, claim, text):
            return False
        if claim.date:
            (month, day), given = claim.date, fact.date or (0, 0)
            return (claim.value, month) == (fact.value, given[0]) and day in (0, given[1])
        ratio = fact.unit.ratio_to(claim.unit) if fact.unit and claim.unit else 1
        if ratio is None or not is_fair_rounding(claim, fact, abs(fact.value) * ratio):
            return False
        if claim.name or fact.name:  # "COVID 19" is COVID-19
            named, other, around = (claim, fact, self._text) if claim.name else (fact, claim, text)
            before = around[max(0, other.start - 16) : other.start].lower().rstrip(" -")
            return named.name == other.name or before.endswith(named.name)
        is_other_sign = fact.value * claim.value < 0 and not _is_a_fall(text, claim)
        if is_other_sign and not (fact.may_be_negative or claim.may_be_negative):
            return False
        if _is_reversed(fact, claim):
            return False
        if fact.unit and claim.unit and fact.unit.has_another_interval(claim.unit):
            return False
        if claim.unit and not fact.unit:
            at_hand = self._units(self._sentence_of(fact))
            return not fact.counts and any(claim.unit.ratio_to(unit) == 1 for unit in at_hand)
        if fact.unit and not claim.unit:
            return not claim.counts and fact.unit != PERCENT
        kinds = {claim.counts, fact.counts} - {""}
        if "studies" not in kinds:  # People go by many names.
            kinds.discard(SOMETHING)
        is_count = claim.counts and claim.step >= 1
        return len(kinds) < 2 and not (is_count and (fact.date or not fact.value.is_integer()))

    def _in_one_sentence(self, text: str, parts: Sequence[Quantity]) -> list[Quantity]:
        """Return the numbers that support the parts, in the sentences that support them all."""
        support = [[f for f in self._near(part) if self._supports(f, part, text)] for part in parts]
        places = set.intersection(*(set(map(self._sentence_of, facts)) for facts in support))
        return [fact for facts in support for fact in facts if self._sentence_of(fact) in places]

    def _rival(self, text: str, finding: Finding, others: NumberContexts) -> Quantity | None:
        claim = finding.quantity

        def agrees(fact: Quantity) -> bool:
            pairs = [(f, c) for f in (fact, *fact.parts[:1]) for c in (claim, *claim.parts[:1])]
            return any(self._supports(*pair, text) for pair in pairs)

        rival = self._contexts.rival(others.context(claim), agrees)
        return None if rival and rival.role else rival

    def _sentence_of(self, fact: Quantity) -> int:
        return max(0, bisect_right(self._sentences, fact.start, key=lambda span: span.start) - 1)

    def _quoted(self, fact: Quantity) -> str:
        if fact.counts:
            end = counted_after(self._text, fact.end)[1]
        else:
            end = (schedule_after(self._text, fact.end, fact.unit) or fact).end
        return f"\u201c{self._text[fact.start : end][:80]}\u201d"


def _supported(claim: Quantity, facts: Iterable[Quantity]) -> Finding:
    in_order = sorted(dict.fromkeys(facts), key=lambda fact: (fact.start, fact.end))
    return Finding(claim, "supported", facts=tuple(in_order))


def _magnitude(quantity: Quantity) -> float:
    return abs(quantity.value)


def _is_a_fall(text: str, claim: Quantity) -> bool:
    """Return whether the nearest word of direction makes it negative, as "2 kg less" is -2 kg."""
    words = _DIRECTION.finditer(text, max(0, claim.start - LOOK_BACK), claim.end + LOOK_AHEAD)
    nearest = min(
        words, key=lambda w: max(claim.start - w.end(), w.start() - claim.end), default=None
    )
    return claim.value > 0 and bool(nearest and nearest["down"])


def _is_reversed(fact: Quantity, claim: Quantity) -> bool:
    return _has_opposite_bound(fact, claim) or _has_opposite_direction(fact, claim)


def _has_opposite_bound(fact: Quantity, claim: Quantity) -> bool:
    # Something that goes on "over 6 weeks" does so for "up to 6 weeks".
    is_time = claim.unit and claim.unit.dimension == "time"
    is_duration = is_time and {fact.hedge_words, claim.hedge_words} == {"over", "up to"}
    return {fact.hedge, claim.hedge} == {"over", "under"} and not is_duration


def _has_opposite_direction(fact: Quantity, claim: Quantity) -> bool:
    return fact.direction is not None and OPPOSITES[fact.direction] == claim.direction


def _has_another_role(fact: Quantity, claim: Quantity, text: str) -> bool:
    if fact.role == "interval":
        return not _EVERY.search(text, max(0, claim.start - LOOK_BACK), claim.start)
    return bool(fact.role) and fact.role != claim.role


def _is_frequency(quantity: Quantity) -> bool:
    return bool(quantity.unit and quantity.unit.dimension == FREQUENCY)


def _without_repeats(text: str, findings: Sequence[Finding]) -> Iterator[Finding]:
    """Leave out the schedule of a dose that is flagged, since the two are one fault."""
    flagged_until = 0
    for finding in findings:
        claim = finding.quantity
        if claim.end > flagged_until:
            yield finding
        if finding.verdict != "supported" and claim.unit and claim.unit.per:
            schedule = schedule_after(text, claim.end, claim.unit)
            flagged_until = schedule.end if schedule else flagged_until
