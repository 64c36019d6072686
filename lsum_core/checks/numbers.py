"""Whether the source supports each number of a summary."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from math import isclose, log10
from typing import Literal

from lsum_core.checks.claims import as_share, claims
from lsum_core.checks.number_contexts import MOST_COMPARED, NumberContexts
from lsum_core.checks.numerals import DENOMINATORS
from lsum_core.checks.quantities import FIRST_YEAR, LAST_YEAR, Quantity, quantities
from lsum_core.checks.units import (
    PERCENT,
    SOMETHING,
    Unit,
    counted_after,
    period_after,
    unit_after,
    units_in,
)
from lsum_core.checks.words import unify_marks
from lsum_core.text.polarity import DOWN, UP
from lsum_core.text.sentences import ParsedText

Verdict = Literal["supported", "unsupported", "misplaced"]
DAY = "day of a month"

LOOK_BACK, LOOK_AHEAD = 60, 30  # characters around a number, for "less" or "more"
# A time in another unit may be off by these shares: 12 weeks pass for 3 months, and 52 for a year.
MONTH_TOLERANCE, WEEK_TOLERANCE = 0.09, 0.01  # The first is for units longer than a week.
RATE_STEP, ROUND_STEP = 0.3, 0.1  # "Over half" and "about 50" are vague by these shares.
COUNT_TOLERANCE = 0.12  # A count of one figure may be off by this share: 5 for 4.6, not 3 for 2.6.
HALF_STEP = 0.500001  # Rounding moves a number by half a step. The rest allows for float error.

# These words give a number without being one. They can support a number, and are never flagged.
_IMPLIED = {
    **{"no": 0, "none": 0, "a": 1, "an": 1, "single": 1, "once": 1, "another": 1, "first": 1},
    **{"both": 2, "twice": 2, "double": 2, "doubled": 2, "twofold": 2, "second": 2},
    **{"triple": 3, "tripled": 3, "threefold": 3, "fourfold": 4, "ii": 2, "iii": 3, "iv": 4},
    **{word: value for word, value in DENOMINATORS.items() if word not in ("half", "quarter")},
}
_IMPLYING = re.compile(rf"\b(?:{'|'.join(_IMPLIED)}|half)\b", re.I | re.ASCII)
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
        facts = [*stated, *(part for each in stated for part in each.parts), *self._implied()]
        facts += [Quantity(f.start, f.end, float(f.date[1]), counts=DAY) for f in stated if f.date]
        self._by_unit: dict[Unit | None, list[Quantity]] = defaultdict(list)
        for fact in sorted(facts, key=_magnitude):
            self._by_unit[fact.unit].append(fact)
        self._units = cache(lambda number: units_in(self._sentences[number].of(self._text)))

    def _implied(self) -> Iterator[Quantity]:
        for match in _IMPLYING.finditer(self._text):
            if (word := match[0].lower()) == "half":
                yield Quantity(*match.span(), 50.0, unit=PERCENT)
                continue
            unit, end = unit_after(self._text, match.end())
            counts, _ = counted_after(self._text, end)
            if word not in ("a", "an", "no") or unit or counts:
                yield Quantity(match.start(), end, float(_IMPLIED[word]), unit=unit, counts=counts)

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
            if finding.verdict == "supported" and (rival := self._rival(text, finding, others)):
                reason = f"In this place the source has {self._quoted(rival)}."
                findings[at] = Finding(finding.quantity, "misplaced", reason, (rival,))
        return findings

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
        same = [
            fact
            for fact in self._near(claim, converted=False)
            if abs(fact.value) == abs(claim.value)
            and not (fact.is_rate or claim.is_rate or fact.name or claim.name)
            and not _IMPLYING.match(self._text, fact.start)
        ]
        if not same:
            what = "date" if claim.date else "name" if claim.name else "number"
            return Finding(claim, "unsupported", f"The source does not have this {what}.")
        alike = [f for f in same if f.unit == claim.unit and bool(f.date) == bool(claim.date)]
        fact = max(alike or same, key=lambda fact: bool(fact.unit or fact.counts))
        if fact.value != claim.value:
            reason = f"The source has the other sign: {self._quoted(fact)}."
            return Finding(claim, "unsupported", reason, (fact,))
        reason = f"The source gives this number for something else, as in {self._quoted(fact)}."
        if _has_opposite_bound(fact, claim):
            reason = f"The source says {fact.hedge} {self._quoted(fact)}."
        elif claim.date:
            reason = f"The source has another date: {self._quoted(fact)}."
        elif not (fact.unit or fact.counts or fact.date):
            reason = "The source does not give this number with this unit."
        return Finding(claim, "misplaced" if claim.counts else "unsupported", reason, (fact,))

    def _supports(self, fact: Quantity, claim: Quantity, text: str) -> bool:
        if claim.date:
            (month, day), given = claim.date, fact.date or (0, 0)
            return (claim.value, month) == (fact.value, given[0]) and day in (0, given[1])
        ratio = fact.unit.ratio_to(claim.unit) if fact.unit and claim.unit else 1
        if ratio is None or not _is_fair_rounding(claim, fact, abs(fact.value) * ratio):
            return False
        if claim.name or fact.name:  # "COVID 19" is COVID-19
            named, other, around = (claim, fact, self._text) if claim.name else (fact, claim, text)
            before = around[max(0, other.start - 16) : other.start].lower().rstrip(" -")
            return named.name == other.name or before.endswith(named.name)
        is_other_sign = fact.value * claim.value < 0 and not _is_a_fall(text, claim)
        if is_other_sign or _has_opposite_bound(fact, claim):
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

        return self._contexts.rival(others.context(claim), agrees)

    def _sentence_of(self, fact: Quantity) -> int:
        return max(0, bisect_right(self._sentences, fact.start, key=lambda span: span.start) - 1)

    def _quoted(self, fact: Quantity) -> str:
        end = (counted_after if fact.counts else period_after)(self._text, fact.end)[1]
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


def _has_opposite_bound(fact: Quantity, claim: Quantity) -> bool:
    is_duration = claim.unit and claim.unit.dimension == "time"  # "over 6 weeks", "up to 6 weeks"
    return {fact.hedge, claim.hedge} == {"over", "under"} and not is_duration


def _is_fair_rounding(claim: Quantity, fact: Quantity, exact: float) -> bool:
    """Return whether `claim` is the `exact` size of `fact`, or a fair rounding of it."""
    said = abs(claim.value)
    if isclose(said, exact):
        return True
    off = abs(said - exact)
    if not 0 < said < 1e15 or off > exact / 2 or claim.name or fact.name or fact.date:
        return False
    if not claim.unit and not claim.counts and FIRST_YEAR <= said < LAST_YEAR:
        return False
    if claim.unit and fact.unit and claim.unit.dimension == "time" and claim.unit != fact.unit:
        tolerance = MONTH_TOLERANCE if max(claim.unit.size, fact.unit.size) > 7 else WEEK_TOLERANCE
        return off <= tolerance * exact or (claim.hedge == "about" and off <= claim.step / 2)
    rounds = off <= claim.step * HALF_STEP
    if claim.is_rate and rounds:
        return True
    if claim.hedge:
        is_round = claim.is_rate or round(said / claim.step) % 5 == 0 or claim.step > 1
        reach = RATE_STEP if claim.is_rate and claim.hedge != "about" else ROUND_STEP
        step = max(claim.step, reach * said) if is_round else claim.step
        if claim.hedge == "about":
            if off <= min(step * HALF_STEP, exact / 4):
                return True
        elif (exact > said) == (claim.hedge == "over") and off < min(step, exact / 4):
            return True
    figures = int(log10(said / claim.step) + 1e-9) + 1 if claim.step else 0
    if figures > 1:
        return rounds
    # One figure is a rounding of 0.46 or 2.6 days. It is not of 17 trials.
    is_close = claim.step < 1 or bool(claim.unit) or off < COUNT_TOLERANCE * exact
    return rounds and claim.step <= 1 and is_close
