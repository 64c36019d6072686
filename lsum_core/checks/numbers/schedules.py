"""How often something is taken or done: "twice a day", "b.i.d.", "q8h" and "every 8 hours"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from lsum_core.checks.numbers.numerals import UNDER_100, value_of_words
from lsum_core.text.span import Span

_DAYS = {"h": 1 / 24, "d": 1.0, "n": 1.0, "w": 7.0, "f": 14.0, "m": 30.4375, "y": 365.25}
_TIMES = {"once": 1, "twice": 2, "thrice": 3, "other": 2, "second": 2, "third": 3}
_LATIN = {  # Each has its number of doses, and the days that they are spread over.
    **dict.fromkeys(("qd", "od", "qhs", "qam", "qpm", "nocte"), (1, 1)),
    **dict.fromkeys(("bid", "bd", "bds"), (2, 1)),
    **dict.fromkeys(("tid", "tds"), (3, 1)),
    **dict.fromkeys(("qid", "qds"), (4, 1)),
    **{"qod": (1, 2), "qw": (1, 7), "qwk": (1, 7), "biw": (2, 7), "tiw": (3, 7)},
}

_COUNT = rf"(?:[1-9]\d?|{UNDER_100})"
_PERIOD = r"(?:hour|day|night|week|fortnight|month|year)"
_ADVERB = r"(?:hourly|daily|nightly|weekly|fortnightly|monthly|yearly)"
_EACH = rf"(?:[ -](?:an?|per|each|every)[ -]| ?/ ?)(?={_PERIOD}\b|(?:d|wk)\b)"
_SCHEDULE = re.compile(
    r"(?<!\w)(?<!\d[.,])(?:"
    rf"(?:(?P<adverb>once|twice|thrice)|(?P<times>{_COUNT})(?:[ -]times?| ?[x\xd7]))"
    rf"(?:{_EACH}|[ -](?={_ADVERB}))(?P<period>[a-z]+)"
    rf"|(?:(?:once )?every (?P<every>{_COUNT}|other|second|third)[ -]?|q\.? ?(?P<q>[1-9]\d?)[ .]?)"
    rf"(?P<step>{_PERIOD}s?|h(?:rs?)?|d|w(?:ks?)?)"
    rf"|(?P<hours>{_COUNT})[ -]hourly"
    rf"|(?P<latin>{'|'.join(r'[.]?'.join(each) for each in _LATIN)})"
    rf"|(?:(?:an?|per|each|every) (?={_PERIOD}\b)|(?={_ADVERB}))(?P<plain>[a-z]+)"
    r")(?!\w)(?:(?<=\.[a-z])\.)?",
    re.I | re.ASCII,
)
# "Three sessions a week" and "three days a week" both say how often.
_COUNTED = re.compile(
    rf"(?<![\w.,])(?P<times>{_COUNT})(?: [\w-]{{1,20}}){{0,2}}? [a-z]{{2,20}}"
    rf"(?:{_EACH}|[ -](?={_ADVERB}))(?P<period>[a-z]+)",
    re.I | re.ASCII,
)


@dataclass(frozen=True)
class Schedule(Span):
    """Words which say that something happens so many `times` in so many `days`."""

    times: float
    days: float
    is_exact: bool = True  # "Once a day" is. "Daily" is not, for a daily dose may be divided.
    # It is a number in its own right. "Every 8 hours" holds one, and "BD" may be a disease.
    stands_alone: bool = False

    @property
    def interval(self) -> float:
        """The days from one time to the next."""
        return self.days / self.times


def schedule_at(text: str, at: int) -> Schedule | None:
    """Return the schedule that begins exactly `at`, if any."""
    return _read(match) if (match := _SCHEDULE.match(text, at)) else None


def schedules(text: str) -> Iterator[Schedule]:
    """Yield each schedule of a text."""
    return map(_read, _SCHEDULE.finditer(text))


def counted_schedules(text: str) -> Iterator[Schedule]:
    """Yield the schedules that name what is repeated, as "three sessions a week" does."""
    for match in _COUNTED.finditer(text):
        yield Schedule(*match.span(), _number(match["times"]), _days(match["period"]))


def _read(match: re.Match[str]) -> Schedule:
    start, end = match.span()
    if latin := match["latin"]:
        return Schedule(
            start, end, *_LATIN[latin.lower().replace(".", "")], stands_alone="." in latin
        )
    if match["period"]:
        times = _number(match["adverb"] or match["times"])
        return Schedule(start, end, times, _days(match["period"]), stands_alone=True)
    if match["step"]:
        days = _number(match["every"] or match["q"]) * _days(match["step"])
        return Schedule(start, end, 1, days, stands_alone=bool(match["q"]))
    if match["hours"]:
        return Schedule(start, end, 1, _number(match["hours"]) * _days("hour"), stands_alone=True)
    return Schedule(start, end, 1, _days(match["plain"]), is_exact=False)


def _number(words: str) -> int:
    words = words.lower()
    return int(words) if words.isdigit() else _TIMES.get(words) or value_of_words(words)


def _days(period: str) -> float:
    return _DAYS[period[0].lower()]
