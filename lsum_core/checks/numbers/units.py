"""What a number measures, or counts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from math import isclose

from lsum_core.checks.numbers.confidence_levels import INTERVAL
from lsum_core.checks.numbers.schedules import Schedule, schedule_at

MOST_DIVISORS = 3  # A dose in mg/kg/day has two, so this only bounds the work.
MOST_WORDS_AFTER_A_DOSE = 4  # A schedule that comes later may be that of something else.

_DOSES = {"mass", "volume", "substance", "activity", "charge", "radiation"}
_BODY = {"mass", "area"}  # A dose is scaled to a person's weight or surface.

_UNITS: dict[str, dict[str, float]] = {  # each spelling's size, in any unit of its dimension
    "percent": {r"%|per ?cent(?:age points?)?": 1},
    "time": {
        **{"seconds?|secs?": 1 / 86400, "minutes?|mins?": 1 / 1440, "hours?|hrs?|h": 1 / 24},
        **{"days?|nights?": 1, "weeks?|wks?": 7, "months?": 30.4375, "years?|yrs?": 365.25},
        "decades?": 3652.5,
    },
    "mass": {
        **{"ng|nanogram(?:me)?s?": 1e-9, "[µu]g|mcg|microgram(?:me)?s?": 1e-6},
        **{"mgs?|milligram(?:me)?s?": 1e-3, "gm?|gram(?:me)?s?": 1},
        **{"kgs?|kilo(?:gram(?:me)?)?s?": 1e3, "lbs?|pounds?": 453.59237},
    },
    "volume": {
        **{"[µu]l|microlit(?:re|er)s?": 1e-6, "mls?|cc|millilit(?:re|er)s?": 1e-3},
        **{"dl|decilit(?:re|er)s?": 0.1, "l|lit(?:re|er)s?": 1},
    },
    "substance": {
        **{"pmol": 1e-12, "nmol(?:es?)?": 1e-9, "[µu]mol|micromol(?:es?)?": 1e-6},
        **{"mmol|millimol(?:es?)?": 1e-3, "mol(?:es?)?": 1},
    },
    "pressure": {"mm ?hg|millimet(?:re|er)s? of mercury": 1, "kpa": 7.50062},
    "area": {
        r"m\^?[2²]|m\(2\)|sq\.? ?m|square met(?:re|er)s?|met(?:re|er)s? squared": 1,
        r"cm\^?[2²]": 1e-4,
    },
    "length": {
        **{"mm|millimet(?:re|er)s?": 1e-3, "cm|centimet(?:re|er)s?": 0.01},
        **{"m|met(?:re|er)s?": 1, "km|kilomet(?:re|er)s?": 1e3, "inch(?:es)?": 0.0254},
    },
    "activity": {r"iu|international units?|(?:u|units?)(?= ?/ ?kg|[ ·.]kg| per k)": 1},
    "charge": {"meq|milliequivalents?": 1},
    "radiation": {"gy|grays?": 1, "cgy": 0.01},
    "energy": {"kcals?|(?:kilo)?calories": 1},
    "celsius": {"[°º] ?c|degrees? (?:celsius|centigrade|c)": 1},
    "fahrenheit": {"[°º] ?f|degrees? (?:fahrenheit|f)": 1},
    "dollars": {r"(?:us ?)?\$|usd|(?:us )?dollars?": 1},
    "euros": {"€|eur(?:os?)?": 1},
    "sterling": {"£|gbp": 1},
}
_COUNTED = {
    "studies": "stud(?:y|ies)|trials?|[rc]cts?|experiments?"
    "|(?:report|paper|article|publication|review|other|one)s",
    "people": "(?:participant|patient|person|individual|subject|volunteer|adult|adolescent|infant"
    "|neonate|newborn|mother|parent|smoker|student|survivor|worker|female|male|boy|girl)s?"
    "|people|(?:wo)?m[ae]n|child(?:ren)?|bab(?:y|ies)",
    "reviewers": "authors?|reviewers?",
    "deaths": "deaths?",
    "places": "(?:hospital|cent(?:re|er)|clinic|school|site)s",
    "countries": "countr(?:y|ies)",
    "databases": "databases?",
    "groups": "groups|arms",
    "doses": "doses|sessions|injections|tablets",
}
_PHRASE_ENDS = (  # These end the phrase that says what a number counts.
    "a|an|and|are|as|at|but|by|for|from|had|has|in|is|less|of|on|or|per|than|that|the|times|to"
    "|versus|vs|was|were|which|who|with|compar(?:ed|ing)|involv(?:ed|ing)|including|recruit(?:ed|ing)"
)

_SIZES = [(name, size) for name, sizes in _UNITS.items() for size in sizes.values()]
_SPELLINGS = "|".join(f"({each})" for sizes in _UNITS.values() for each in sizes)
_ANY_UNIT = rf"(?:{_SPELLINGS})(?:(?<=[%$€£])|(?![a-z]))"
_UNIT = re.compile(rf"(?: ?|-)(?:(?:or )?(?:more|fewer|less|extra) )?{_ANY_UNIT}", re.I)
_PER = re.compile(rf"(?: ?/ ?| (?:per|a|(?:for )?(?:each|every)) ){_ANY_UNIT}", re.I)
_PER_DAY = re.compile(r" ?/ ?(?:d|24 ?h(?:ours|rs?)?)\b", re.I)
# Journals write "mg/kg" as "mg kg-1", with the exponent in any of these forms.
_INVERSE = re.compile(
    r"(?: ?[·.*\xd7] ?| )(?P<unit>[a-zµ]{1,7}) ?"
    r"(?:\^?[({]?[-⁻] ?(?P<power>[12¹²])(?:(?<=[({]..)[)}])?)(?![\d⁰¹²³⁴-⁹]|[.,]\d)",
    re.I,
)
_OF_THE_BODY = re.compile(
    r" (?:of )?(?:their |your |the child's )?"
    r"(?:(?:ideal |lean )?body[ -]?(?:weight|mass|surface(?: area)?)|weight|b\.?w\b\.?|bsa\b)",
    re.I,
)
# The drug or its route may come between a dose and the rest: "5 mg of aspirin by mouth daily".
_WORD_AFTER_A_DOSE = re.compile(
    r",? (?:by mouth|with (?:food|meals|water)|[a-z]\.[a-z]\.|of(?: the)?"
    rf"|(?!(?:{_PHRASE_ENDS}|after|before|during|if|plus|then|until|when|while)\b)[a-z][a-z-]*)"
    r"(?![\w-])",
    re.I,
)
_BEFORE_A_SCHEDULE = re.compile(r",? \(?|-")
_ANYWHERE = re.compile(rf"(?<![a-z]){_ANY_UNIT}(?![ -]?{INTERVAL})", re.I)
_WHOLE_UNIT = re.compile(_ANY_UNIT, re.I)
_BEFORE = re.compile(rf"(?<![a-z]){_ANY_UNIT} ?$", re.I)
_PHRASE = re.compile(rf"(?: (?!(?:{_PHRASE_ENDS})\b(?!-))[a-z][a-z-]{{0,40}}){{1,5}}", re.I)
_OUTCOME_VERB = re.compile(
    r" (?:died|survived|recovered|relapsed|withdrew)\b", re.I
)  # as in "12 died"
_KINDS = re.compile("|".join(f"(?P<{kind}>{words})" for kind, words in _COUNTED.items()), re.I)


@dataclass(frozen=True)
class Unit:
    dimension: str
    size: float = 1
    per: tuple["Unit", ...] = ()  # as in mg/kg/day
    is_interval: bool = field(default=False, compare=False)  # It is the time between two doses.

    def has_another_interval(self, other: "Unit") -> bool:
        """Return whether two doses are spaced differently, whatever they come to in a day."""
        intervals = [each.size for each in (*self.per, *other.per) if each.is_interval]
        return len(intervals) > 1 and not isclose(min(intervals), max(intervals))

    def ratio_to(self, other: "Unit") -> float | None:
        """Return how many of `other` make one of this, or None if they measure different things."""
        if self.dimension != other.dimension:
            return 1 if {self, other} == _POUNDS else None
        mine, theirs = list(self.per), list(other.per)
        if len(mine) != len(theirs):  # "a day" is often said apart from its dose
            mine, theirs = ([u for u in per if u.dimension != "time"] for per in (mine, theirs))
        if [unit.dimension for unit in mine] != [unit.dimension for unit in theirs]:
            return None
        ratio = self.size / other.size
        for own, others in zip(mine, theirs, strict=True):
            ratio *= others.size / own.size
        return ratio


PERCENT, YEAR = Unit("percent"), Unit("time", 365.25)
FREQUENCY = "frequency"  # the dimension of "twice a day"
_POUNDS = {Unit("mass", 453.59237), Unit("sterling")}
SOMETHING = "something"  # a plural that is not among the kinds above


def _unit(match: re.Match[str]) -> Unit:
    return Unit(*_SIZES[(match.lastindex or 0) - 1])


def unit_after(text: str, at: int) -> tuple[Unit | None, int]:
    """Return the unit that follows a number ending at `at`, if any, and where the unit ends."""
    if not (match := _UNIT.match(text, at)):
        return None, at
    unit, end = _with_divisors(text, _unit(match), match.end())
    if unit.dimension in _DOSES and not unit.per:  # "5 mg of aspirin per kilogram"
        further = (_with_divisors(text, unit, each) for each in _after_each_word(text, end))
        by_size = (each for each in further if each[0].per and each[0].per[0].dimension in _BODY)
        unit, end = next(by_size, (unit, end))
    is_timed = unit == PERCENT or any(each.dimension == "time" for each in unit.per)
    if not is_timed and (schedule := schedule_after(text, end, unit)):
        period = Unit("time", schedule.interval, is_interval=schedule.is_exact)
        unit = replace(unit, per=(*unit.per, period))
    return unit, end


def _with_divisors(text: str, unit: Unit, at: int) -> tuple[Unit, int]:
    """Return the unit with the divisors that follow it, as in "/kg/day", and where they end."""
    per = list[Unit]()
    while len(per) < MOST_DIVISORS:
        body = _OF_THE_BODY.match(text, at) if per else None
        if not (found := _divisor(text, body.end() if body else at)):
            break
        divisor, at = found
        per.append(divisor)
    per.sort(key=lambda each: each.dimension == "time")  # "mg/day/kg" is mg/kg/day.
    return replace(unit, per=tuple(per)), at


def _divisor(text: str, at: int) -> tuple[Unit, int] | None:
    if match := _PER.match(text, at):
        return _unit(match), match.end()
    if match := _PER_DAY.match(text, at):
        return Unit("time"), match.end()
    if match := _INVERSE.match(text, at):
        name = "day" if match["unit"] == "d" else match["unit"]
        if known := _WHOLE_UNIT.fullmatch(name + "2" * (match["power"] in "2²")):
            return _unit(known), match.end()
    return None


def _after_each_word(text: str, at: int) -> Iterator[int]:
    """Yield where each of the few words ends that may lie between a dose and its schedule."""
    for _ in range(MOST_WORDS_AFTER_A_DOSE):
        if not (word := _OF_THE_BODY.match(text, at) or _WORD_AFTER_A_DOSE.match(text, at)):
            return
        yield (at := word.end())


def schedule_after(text: str, at: int, unit: Unit | None) -> Schedule | None:
    """Return the schedule, such as "twice daily", of the amount in this unit that ends `at`."""
    is_dose = unit and unit.dimension in _DOSES
    for end in chain([at], _after_each_word(text, at) if is_dose else ()):
        gap = _BEFORE_A_SCHEDULE.match(text, end)
        if gap and (is_dose or len(gap[0]) == 1) and (schedule := schedule_at(text, gap.end())):
            return schedule
    return None


def unit_before(text: str, at: int) -> Unit | None:
    """Return the unit that precedes a number, if any: a currency, or that of "week 12"."""
    match = _BEFORE.search(text, max(0, at - 8), at)
    if match and re.fullmatch(r"(us ?)?\$|usd|€|eur|£|gbp|day|week|month", match[0].strip(), re.I):
        return _unit(match)
    return None


def units_in(sentence: str) -> set[Unit]:
    """Return the units that a bare number in the sentence could have, as in "days (MD -1.2)"."""
    implied = {YEAR} if re.search(r"\bage[ds]?\b", sentence, re.I) else set()
    at = 0
    while match := _ANYWHERE.search(sentence, at):
        unit, at = _with_divisors(sentence, _unit(match), match.end())
        implied.add(unit)
    return implied


def is_countable(word: str) -> bool:
    """Return whether a word names something that studies count, such as trials or people."""
    return bool(_KINDS.fullmatch(word)) or word.lower() in ("group", "arm", "cases", "events")


def counted_after(text: str, at: int) -> tuple[str, int]:
    """Return what a number counts, as in "12 small randomised trials", and where that word ends."""
    if not (phrase := _PHRASE.match(text, at)):
        return "", at
    kind, end = "", at
    for word in re.compile(r"\S+").finditer(text, *phrase.span()):
        if known := _KINDS.fullmatch(word[0].rpartition("-")[2]):
            kind, end = str(known.lastgroup), word.end()
        elif kind:
            break
        if re.search("[^sui]s$", word[0]):  # A plural ends the phrase.
            return (kind, end) if kind else (SOMETHING, word.end())
    if not kind and (fate := _OUTCOME_VERB.match(text, at)):
        return SOMETHING, fate.end()
    return kind, end
