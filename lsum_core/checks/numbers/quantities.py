"""The numbers of a text, each with its sign, its unit and what it counts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from math import log10
from typing import Literal

from lsum_core.checks.numbers.citations import citations
from lsum_core.checks.numbers.confidence_levels import is_confidence_level
from lsum_core.checks.numbers.directions import Direction, direction_of
from lsum_core.checks.numbers.hedges import Hedge, hedge_of
from lsum_core.checks.numbers.numerals import (
    DENOMINATORS,
    LABELS,
    NUMERAL,
    UNDER_100,
    read_numeral,
    value_of_words,
)
from lsum_core.checks.numbers.schedules import Schedule, schedules
from lsum_core.checks.numbers.signs import sign_before
from lsum_core.checks.numbers.units import (
    FREQUENCY,
    PERCENT,
    SOMETHING,
    Unit,
    counted_after,
    unit_after,
    unit_before,
)
from lsum_core.checks.words import unify_marks
from lsum_core.text.span import Span, without_overlaps

# A number with a role is no amount. It supports only a number that has the same role.
Role = Literal["citation", "confidence level", "interval"]

SIMPLE_DENOMINATOR = 5  # Up to this, "2 in 5" is a rough fraction, as "1 in 20" is.
FIRST_YEAR, LAST_YEAR = 1900, 2100  # A bare number between these is taken for a year.
FRACTION_STEP = 0.16  # With this, "a quarter" is a fair word for 23% to 27%.

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    r"(?P<month>Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\.?"
)
_DAY, _YEAR = rf"(?P<day>[0-3]?\d|{UNDER_100})(?:st|nd|rd|th)?", r"(?P<year>(?:19|20)\d\d)"
_DATES = [
    re.compile(rf"\b{pattern}\b", re.I | re.ASCII)
    for pattern in (
        rf"{_MONTH} +{_DAY},? +{_YEAR}",
        rf"(?:{_DAY}(?: of)? +)?{_MONTH}(?:,| of)? +{_YEAR}",
        rf"{_YEAR}-(?P<month>0\d|1[0-2])-(?P<day>[0-3]\d)",
        rf"{_DAY}/(?P<month>0?\d|1[0-2])/{_YEAR}",
    )
]
_PART = "|".join(list(DENOMINATORS)[1:])
_FRACTION = re.compile(
    rf"\b(?:(?P<count>a|one|two|three|four)[- ](?P<part>{_PART})(?:s\b|\b(?! (?!of\b|more|less)\w))"
    r"|(?<!first )(?<!second )(?<!and a )(?:one[- ])?half"
    r"(?= (?:of|the|had|have|were|are|did)\b))",
    re.I | re.ASCII,
)
_NAME = re.compile(r"(?<![A-Za-z])(?:[a-z]|[A-Za-z]{0,10}[A-Z][a-z]?|[A-Z][A-Za-z]{0,9}[A-Z]-)$")
_RANGE = re.compile(r" ?(?:-|to|and|or|versus|vs\.?|,|, and|, or|- to|-to-|- and|±) ?", re.I)
_OUT_OF = re.compile(
    r"(?P<counts> ?/ ?| (?:out )?of (?:the )?)"
    r"|(?: [a-z]+){0,2}? (?:per|in|out of|of|for)(?: every| each)? |-in-",
    re.I,
)
_POWER_OF_A_UNIT = re.compile(r"(?<![a-z])c?m[\^(]2$", re.I)
# The word after "this" or "the" needs no number to name it, so it is no label.
_LAST_WORD = re.compile(r"(?:(?<!this )(?<!the )(?<!our )\b([a-z]+)\.? |(\d) )$", re.I)
_AGE = re.compile(r"\baged (?:between |from |over |under )?(?:\d+(?: to | and | ?- ?))?$", re.I)
_YEARS = unit_after(" years", 0)[0]
_ITEM = re.compile(r"(?:^|(?<=[\s:;]))\(?(\d\d?)\)(?=\s)|^(\d\d?)\.(?= )", re.M | re.ASCII)


@dataclass(frozen=True)
class Quantity(Span):
    value: float
    step: float = 1  # the last decimal place that it states: 0.01 for 0.70
    unit: Unit | None = None
    counts: str = ""  # what it counts, such as "people"
    hedge: Hedge | None = None
    date: tuple[int, int] | None = None  # the month and the day, or 0, of the year in `value`
    name: str = ""  # "covid" in COVID-19
    parts: tuple["Quantity", ...] = ()  # the same words as separate numbers: 1 and 4 of "1 in 4"
    is_rate: bool = False  # "1 in 4" is, and "8 of the 12" is two counts
    hedge_words: str = ""  # "fewer than", for the hedge "under"
    direction: Direction | None = None  # "down" in "fell by 30%"
    direction_words: str = ""  # the whole of "fell by 30%"
    role: Role | None = None
    may_be_negative: bool = False  # The dash before it may be a minus sign or a pause.


def quantities(text: str) -> list[Quantity]:
    """Return the text's numbers in order, with none inside another."""
    written, text = text, unify_marks(text)
    spans = (  # Of two that overlap, the earlier in this list is kept.
        *_list_markers(text),
        *_dates(text),
        *(as_frequency(each) for each in schedules(text) if each.stands_alone),
        *_citations(text),
        *_fractions(text),
        *_numbers(text, written),
    )
    found = [each for each in without_overlaps(spans, text) if isinstance(each, Quantity)]
    found.sort(key=lambda each: each.start)
    joined = _with_shared_units(text, _with_ratios(text, found))
    pairs = pairwise([Quantity(0, 0, 0), *joined])
    return [_in_context(text, each, before.end) for before, each in pairs]


def as_frequency(schedule: Schedule) -> Quantity:
    """Return a schedule as so many times in its period."""
    unit = Unit(FREQUENCY, 1 / schedule.days)
    return Quantity(schedule.start, schedule.end, float(schedule.times), unit=unit)


def _citations(text: str) -> Iterator[Quantity]:
    for span in citations(text):
        if not _POWER_OF_A_UNIT.search(text, max(0, span.start - 4), span.end):
            yield Quantity(span.start, span.end, float(span.of(text)), role="citation")


def _list_markers(text: str) -> Iterator[Span]:
    """Yield the markers of a list that counts up from 1. A lone "(12)" is a number."""
    run: list[re.Match[str]] = []
    for item in _ITEM.finditer(text):
        number = int(item[1] or item[2])
        run = [item] if number == 1 else [*run, item] if number == len(run) + 1 else run
        if len(run) > 1 and run[-1] is item:
            yield from (Span(*each.span()) for each in run[-2:])


def _dates(text: str) -> Iterator[Quantity]:
    for pattern in _DATES:
        for match in pattern.finditer(text):
            month, day = match["month"].lower(), (match["day"] or "0").lower()
            number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
            date = number, int(day) if day.isdigit() else value_of_words(day)
            yield Quantity(*match.span(), float(match["year"]), date=date)


def _fractions(text: str) -> Iterator[Quantity]:
    for match in _FRACTION.finditer(text):
        count = {"two": 2, "three": 3, "four": 4}.get((match["count"] or "").lower(), 1)
        share = 100 * count / DENOMINATORS[(match["part"] or "half").lower()]
        yield Quantity(*match.span(), share, _fraction_step(share), PERCENT, is_rate=True)


def _fraction_step(percent: float) -> float:
    """Return the step within which a simple fraction is a fair word for a percentage."""
    return FRACTION_STEP * min(percent, abs(100 - percent))


def _numbers(text: str, written: str) -> Iterator[Quantity]:
    for match in NUMERAL.finditer(text):
        (start, end), (value, step) = match.span(), read_numeral(match)
        near = max(0, start - 14)
        unit = unit_before(text, start)
        name = _NAME.search(text, near, start) if match["digits"] and not unit else None
        if name and name[0] not in ("CI", "IC"):  # "CI95%" is a level, not a name.
            yield Quantity(name.start(), end, value, step, name=name[0].strip("-").lower())
            continue
        sign = sign_before(text, written, start)
        own, end = unit_after(text, end)
        if not own and _AGE.search(text, max(0, start - 24), start):
            unit = _YEARS
        counts = "" if own or unit else counted_after(text, end)[0]
        if not counts and re.search(r"\b[nN] ?= ?$", text[near:start]):
            counts = "people"
        if counts == SOMETHING and re.fullmatch(_YEAR, match[0]):  # "In 2019 researchers"
            counts = ""
        yield Quantity(
            sign.start,
            end,
            -value if sign.is_negative else value,
            step,
            own or unit,
            counts,
            parts=_split_numeral(match, written),
            may_be_negative=sign.is_doubtful,
        )


def _split_numeral(match: re.Match[str], written: str) -> tuple[Quantity, ...]:
    """Return the two numbers that "week 12 150 patients" or "days 1,14" may hold, if any."""
    if not re.fullmatch(r"\d+ \d+|[1-9]\d?,\d\d?", match[0]):
        return ()
    if " " in match[0] and not _may_be_two_numbers(match, written):
        return ()
    pieces = re.compile(r"\d+").finditer(match.string, *match.span())
    return tuple(Quantity(*piece.span(), float(piece[0])) for piece in pieces)


def _may_be_two_numbers(match: re.Match[str], written: str) -> bool:
    """Return whether a space may part two numbers, as after a label or in a table's row."""
    text, (start, end) = match.string, match.span()
    if not {" ", "\t"} & set(written[start:end]):  # A thin space only ever groups digits.
        return False
    before = _LAST_WORD.search(text, max(0, start - 14), start)
    is_labelled = before and (before[2] or before[1].lower() in LABELS)
    return bool(is_labelled or "\t" in written[start:end] or re.match(r" \d", text[end : end + 2]))


def _with_ratios(text: str, found: list[Quantity]) -> list[Quantity]:
    joined: list[Quantity] = []
    for whole in found:
        if joined and (ratio := _ratio(text, joined[-1], whole)):
            joined[-1] = ratio
        else:
            joined.append(whole)
    return joined


def _ratio(text: str, part: Quantity, whole: Quantity) -> Quantity | None:
    if any(each.unit or each.date or each.name or each.role for each in (part, whole)):
        return None
    link = _OUT_OF.fullmatch(text, part.end, whole.start)
    if not link or not 0 <= part.value < whole.value < 1e15 or not whole.value.is_integer():
        return None
    if text[part.start : whole.end].lower() in ("one of two", "one of the two"):
        return None
    is_round = log10(whole.value).is_integer()
    is_year = FIRST_YEAR < whole.value < LAST_YEAR
    if not link["counts"] and not is_round and (part.counts or is_year):
        return None  # "12 women in 15 trials", "3 in 2012"
    share = 100 * part.value / whole.value
    if is_round:
        step = 100 * part.step / whole.value
    else:
        step = _fraction_step(share) if part.value == 1 or whole.value <= SIMPLE_DENOMINATOR else 1
    is_rate = is_round or not link["counts"] or "out" in link[0]
    parts = replace(part, counts=part.counts or whole.counts), whole
    return Quantity(part.start, whole.end, share, step, PERCENT, parts=parts, is_rate=is_rate)


def _with_shared_units(text: str, found: list[Quantity]) -> list[Quantity]:
    """Give the first number of a range, as in "10 to 20 mg", the unit of the second."""
    for at in reversed(range(len(found) - 1)):
        first, then = found[at], found[at + 1]
        bare = not (first.unit or first.counts or first.date or first.name or first.role)
        link = _RANGE.fullmatch(text, first.end, then.start)
        is_interval = is_confidence_level(text, then, then.value)
        is_year = FIRST_YEAR < first.value < LAST_YEAR and then.value < 100
        if not bare or not link or is_interval or is_year:
            continue
        if then.parts:  # "from 300 to 200 per 1000"
            whole = then.parts[-1]
            if then.is_rate and link[0].strip() != "," and 0 <= first.value < whole.value:
                value, step = (100 * each / whole.value for each in (first.value, first.step))
                parts = first, whole
                found[at] = Quantity(
                    first.start, first.end, value, step, PERCENT, parts=parts, is_rate=True
                )
        elif then.unit and then.unit.dimension == FREQUENCY and not _is_below(first, then):
            continue  # "in week 6 and twice a day"
        elif link[0].strip() != "," or (then.unit and then.unit.dimension == "time"):
            found[at] = replace(first, unit=then.unit, counts=then.counts)
    return found


def _is_below(first: Quantity, then: Quantity) -> bool:
    return 0 < first.value < then.value


def _in_context(text: str, quantity: Quantity, since: int) -> Quantity:
    """Add what the words around a number say of it. The number before it ends at `since`."""
    if quantity.role or quantity.name:
        return quantity
    can_be_a_level = quantity.unit in (PERCENT, None) and not quantity.is_rate
    if can_be_a_level and is_confidence_level(text, quantity, quantity.value):
        return replace(quantity, unit=PERCENT, counts="", role="confidence level")
    hedge, words = hedge_of(text, quantity)
    way, change = (None, "") if quantity.date else direction_of(text, quantity, since)
    if not hedge and not way:
        return quantity
    said = partial(replace, hedge=hedge, hedge_words=words, direction=way, direction_words=change)
    return said(quantity, parts=(*map(said, quantity.parts[:1]), *quantity.parts[1:]))
