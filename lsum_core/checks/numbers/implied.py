"""The numbers that a source gives without writing them. They can support a summary's number."""

import re
from collections.abc import Iterator
from itertools import chain

from lsum_core.checks.numbers.numerals import DENOMINATORS
from lsum_core.checks.numbers.quantities import Quantity, as_frequency
from lsum_core.checks.numbers.schedules import Schedule, counted_schedules, schedules
from lsum_core.checks.numbers.units import PERCENT, Unit, counted_after, unit_after

_VALUES = {
    **{"no": 0, "none": 0, "a": 1, "an": 1, "single": 1, "once": 1, "another": 1, "first": 1},
    **{"both": 2, "twice": 2, "double": 2, "doubled": 2, "twofold": 2, "second": 2},
    **{"triple": 3, "tripled": 3, "threefold": 3, "fourfold": 4, "ii": 2, "iii": 3, "iv": 4},
    **{word: value for word, value in DENOMINATORS.items() if word not in ("half", "quarter")},
}
_IMPLYING = re.compile(rf"\b(?:{'|'.join(_VALUES)}|half)\b", re.I | re.ASCII)
_PER_DAY = re.compile(r"/ ?d(?:ay)?\b", re.I)


def implied(text: str) -> Iterator[Quantity]:
    """Yield the numbers behind words such as "both", "single" and "t.i.d."."""
    return chain(_by_words(text), _by_schedules(text))


def _by_words(text: str) -> Iterator[Quantity]:
    for match in _IMPLYING.finditer(text):
        if (word := match[0].lower()) == "half":
            yield Quantity(*match.span(), 50.0, unit=PERCENT)
            continue
        unit, end = unit_after(text, match.end())
        counts, _ = counted_after(text, end)
        if word not in ("a", "an", "no") or unit or counts:
            yield Quantity(match.start(), end, float(_VALUES[word]), unit=unit, counts=counts)


def _by_schedules(text: str) -> Iterator[Quantity]:
    """Yield each way to say a schedule: three times a day, three doses, and every 8 hours."""
    daily = (Schedule(*each.span(), 1, 1, is_exact=False) for each in _PER_DAY.finditer(text))
    found = [*schedules(text), *daily]
    # "Daily" is taken for "once a day", unless something is given several times a day.
    divided = {each.days for each in found if each.times > 1}
    for each in found:
        if not each.stands_alone and (each.is_exact or each.days not in divided):
            yield as_frequency(each)
        yield Quantity(each.start, each.end, each.interval, unit=Unit("time"), role="interval")
        if each.is_exact and (doses := each.times / min(each.days, 1)).is_integer():
            yield Quantity(each.start, each.end, doses, counts="doses")
    yield from map(as_frequency, counted_schedules(text))
