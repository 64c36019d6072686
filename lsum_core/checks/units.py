"""What a number measures, or counts."""

import re
from dataclasses import dataclass

MOST_DIVISORS = 3  # A dose in mg/kg/day has two, so this only bounds the work.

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
    "area": {r"m\^?[2²]|square met(?:re|er)s?": 1, r"cm\^?[2²]": 1e-4},
    "length": {
        **{"mm|millimet(?:re|er)s?": 1e-3, "cm|centimet(?:re|er)s?": 0.01},
        **{"m|met(?:re|er)s?": 1, "km|kilomet(?:re|er)s?": 1e3, "inch(?:es)?": 0.0254},
    },
    "activity": {"iu|international units?": 1},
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
_TIMES = {"once": 1, "twice": 2, "two times": 2, "three times": 3, "four times": 4}
_DAYS = {"hourly": 1 / 24, "daily": 1, "nightly": 1, "weekly": 7, "monthly": 30.4375}
_PERIOD = re.compile(
    rf"(?: (?P<times>{'|'.join(_TIMES)}|[1-9] times))?[ -]"
    rf"(?:(?P<adverb>{'|'.join(_DAYS)})|(?:a|per|each|every) (?P<noun>day|week|month))\b",
    re.I | re.ASCII,
)
_ANYWHERE = re.compile(rf"(?<![a-z]){_ANY_UNIT}(?! ?(?:ci|confidence)\b)", re.I)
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
_POUNDS = {Unit("mass", 453.59237), Unit("sterling")}
SOMETHING = "something"  # a plural that is not among the kinds above


def _unit(match: re.Match[str]) -> Unit:
    return Unit(*_SIZES[(match.lastindex or 0) - 1])


def unit_after(text: str, at: int) -> tuple[Unit | None, int]:
    """Return the unit that follows a number ending at `at`, if any, and where the unit ends."""
    if not (match := _UNIT.match(text, at)):
        return None, at
    first, per = _unit(match), list[Unit]()
    while len(per) < MOST_DIVISORS and (further := _PER.match(text, match.end())):
        per.append(_unit(match := further))
    if first != PERCENT and (period := period_after(text, match.end())[0]):
        per.append(period)
    return Unit(first.dimension, first.size, tuple(per)), match.end()


def period_after(text: str, at: int) -> tuple[Unit | None, int]:
    """Return the time between doses in words such as "twice daily", and where the words end."""
    if not (match := _PERIOD.match(text, at)):
        return None, at
    times = (match["times"] or "once").lower()
    days = _DAYS[(match["adverb"] or f"{match['noun']}ly").lower().replace("day", "dai")]
    return Unit("time", days / (_TIMES.get(times) or int(times[0]))), match.end()


def unit_before(text: str, at: int) -> Unit | None:
    """Return the unit that precedes a number, if any: a currency, or that of "week 12"."""
    match = _BEFORE.search(text, max(0, at - 8), at)
    if match and re.fullmatch(r"(us ?)?\$|usd|€|eur|£|gbp|day|week|month", match[0].strip(), re.I):
        return _unit(match)
    return None


def units_in(sentence: str) -> set[Unit]:
    """Return the units that a bare number in the sentence could have, as in "days (MD -1.2)"."""
    implied = {YEAR} if re.search(r"\bage[ds]?\b", sentence, re.I) else set()
    return implied | set(map(_unit, _ANYWHERE.finditer(sentence)))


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
