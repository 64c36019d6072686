"""Seeded changes to real sentences: wrong, and harmless. None uses the checks' own code."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from random import Random

from lsum_core.text.span import Span

UNITS = [
    ["minutes", "hours", "days", "weeks", "months", "years"],
    ["mcg", "mg", "g", "kg"],
    ["mL", "L"],
    ["mm", "cm"],
]
_UNIT = "|".join(unit for family in UNITS for unit in family)
NUMBER = re.compile(
    rf"(?<![\w.,/^-])(?P<sign>-?)(?P<digits>\d+(?:,\d{{3}})*(?:\.\d+)?)(?![.,]?\d|[\w/])"
    rf"(?P<unit>%(?!\w)| (?:{_UNIT})\b)?"
)
WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
SPELT = {"%": " per cent", " mg": " milligrams", " kg": " kilograms", " mL": " millilitres"}
FRACTIONS = {"50": "1 in 2", "25": "1 in 4", "20": "one in five", "10": "1 in 10", "75": "3 in 4"}
OPPOSITES = [
    *(("reduced", "increased"), ("reduces", "increases"), ("reduce", "increase")),
    *(("lower", "higher"), ("fewer", "more"), ("better", "worse"), ("shorter", "longer")),
    ("improved", "worsened"),
]
SYNONYMS = {
    **{"trials": "studies", "participants": "people", "patients": "people", "infants": "babies"},
    **{"reduced": "lowered", "reduce": "lower", "may": "might", "showed": "found"},
    **{"compared with": "compared to", "mortality": "death", "adverse events": "side effects"},
}


@dataclass(frozen=True)
class Changed:
    sentence: str
    place: Span


# A change takes a sentence and its source. It gives None if it has nothing to work on.
Change = Callable[[str, str, Random], Changed | None]


def replaced(match: re.Match[str], words: str) -> Changed:
    sentence = match.string[: match.start()] + words + match.string[match.end() :]
    return Changed(sentence, Span(match.start(), match.start() + len(words)))


def values(source: str) -> set[Decimal]:
    spelt = {Decimal(n) for n, word in enumerate(WORDS) if re.search(rf"\b{word}\b", source, re.I)}
    return spelt | set(map(value, re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", source)))


def value(digits: str) -> Decimal:
    return Decimal(digits.replace(",", ""))


def of_a_number(change: Callable[[re.Match[str], str, Random], str | None]) -> Change:
    def changed(sentence: str, source: str, rng: Random) -> Changed | None:
        own = {each[0] for each in NUMBER.finditer(source)}
        found = [each for each in NUMBER.finditer(sentence) if each[0] in own]
        words = change(match := rng.choice(found), source, rng) if found else None
        return replaced(match, words) if words and words != match[0] else None

    return changed


def with_digits(match: re.Match[str], digits: str) -> str:
    return match["sign"] + digits + (match["unit"] or "")


def any_digit(match: re.Match[str], _: str, rng: Random) -> str | None:
    old = match["digits"]
    at = rng.choice([n for n, character in enumerate(old) if character.isdigit()])
    new = old[:at] + rng.choice("0123456789".replace(old[at], "")) + old[at + 1 :]
    return None if re.match(r"0[\d,]", new) else with_digits(match, new)


def digit(match: re.Match[str], source: str, rng: Random) -> str | None:
    """One that gives another number of the source is a swap."""
    new = NUMBER.match(any_digit(match, source, rng) or "")
    return new[0] if new and value(new["digits"]) not in values(source) else None


def point(match: re.Match[str], source: str, rng: Random) -> str | None:
    moved = value(match["digits"]).scaleb(rng.choice([-1, 1]))
    return None if moved in values(source) else with_digits(match, f"{moved:f}")


def unit_or_sign(match: re.Match[str], _: str, rng: Random) -> str | None:
    unit = (match["unit"] or "").strip()
    if family := next((family for family in UNITS if unit in family), None):
        return f"{match['sign']}{match['digits']} {rng.choice([u for u in family if u != unit])}"
    if match["sign"] or (re.search(r"MD\b", match.string) and "." in match[0]):
        return match[0].removeprefix("-") if match["sign"] else f"-{match[0]}"
    return None


def swap(match: re.Match[str], source: str, rng: Random) -> str | None:
    other = rng.choice([each["digits"] for each in NUMBER.finditer(source)])
    return with_digits(match, other) if value(other) != value(match["digits"]) else None


def grouping(match: re.Match[str], _: str, rng: Random) -> str | None:
    number = value(match["digits"])
    if number < 1000 or 1900 < number < 2030:
        return None
    return with_digits(match, f"{number:,}".replace(",", rng.choice([",", " ", "\u202f", ""])))


def in_words(match: re.Match[str], *_: object) -> str | None:
    if match["digits"].isdigit() and int(match["digits"]) < len(WORDS) and not match["sign"]:
        return with_digits(match, WORDS[int(match["digits"])])
    return None


def as_ratio(match: re.Match[str], _: str, rng: Random) -> str | None:
    if match["unit"] != "%" or match["sign"] or not 0 < value(match["digits"]) < 95:
        return None
    return FRACTIONS.get(match["digits"], f"{match['digits']} {rng.choice(['in', 'out of'])} 100")


def rounded(match: re.Match[str], *_: object) -> str | None:
    number = value(match["digits"])
    if len(number.normalize().as_tuple().digits) < 3 or 1900 < number < 2030:
        return None
    return "about " * (number >= 100) + with_digits(match, f"{Decimal(f'{number:.2g}'):f}")


def typography(match: re.Match[str], *_: object) -> str:
    unit = match["unit"] or ""
    return match["sign"].replace("-", "\u2212") + match["digits"] + SPELT.get(unit, unit)


def of_words(pairs: dict[str, str]) -> Change:
    def changed(sentence: str, _: str, rng: Random) -> Changed | None:
        found = list(re.finditer(rf"\b({'|'.join(pairs)})\b", sentence))
        return replaced(match := rng.choice(found), pairs[match[0]]) if found else None

    return changed


def firmer(sentence: str, *_: object) -> Changed | None:
    """ "may reduce" to "does reduce", and "may be" to "is"."""
    if not (match := re.search(r"\bmay (?!not|also|or)([a-z]+)(?<!ly)\b", sentence)):
        return None
    forms = {"be": "is", "have": "has"}
    return replaced(match, forms.get(match[1], f"does {match[1]}"))


WRONG_NUMBERS = {
    "one digit changed": of_a_number(digit),
    "decimal point moved": of_a_number(point),
    "unit or sign changed": of_a_number(unit_or_sign),
    "swapped with another": of_a_number(swap),
    "one digit changed, even to a number of the source": of_a_number(any_digit),
}
RESPELT_NUMBERS = {
    each.__name__.replace("_", " "): of_a_number(each)
    for each in (grouping, in_words, as_ratio, rounded, typography)
}
CONTRADICTIONS: dict[str, Change] = {
    "not dropped": of_words({f"{verb} not": verb for verb in ("did", "does", "was", "were", "is")}),
    "direction reversed": of_words(dict(OPPOSITES) | {b: a for a, b in OPPOSITES}),
    "may made firm": firmer,
}
REWORDED = of_words(SYNONYMS)
