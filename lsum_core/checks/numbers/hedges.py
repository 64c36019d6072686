"""The words that make a number rough, or a bound: "about", "more than", "or fewer"."""

import re
from typing import Literal

from lsum_core.text.span import Span

Hedge = Literal["about", "over", "under"]

LOOK_BACK = 24  # characters, which hold the longest of the words below

_MORE = "more|greater|higher|larger|bigger|longer|older|heavier"
_LESS = "less|fewer|lower|smaller|shorter|younger|lighter"
_NOT = r"(?:not?|never|n't) "
_EXCEED = r"exceed(?:s|ed|ing)?"
_BEFORE: dict[Hedge, str] = {
    "about": r"about|around|approximately|roughly|some|estimated|nearly|almost|close to|~",
    "over": rf"over|above|(?:{_MORE}) than(?: or equal to)?|at least|{_NOT}(?:{_LESS}) than"
    rf"|{_EXCEED}|in excess of|upwards of|minimum of|[>≥⩾≧]|>/?=",
    "under": rf"under|below|(?:{_LESS}) than(?: or equal to)?|up to|at most|{_NOT}(?:{_MORE}) than"
    rf"|{_NOT}{_EXCEED}|maximum of|[<≤⩽≦]|</?=",
}
_AFTER: dict[Hedge, str] = {
    "over": rf"{_MORE}|over|above",
    "under": rf"{_LESS}|under|below",
}


def _named(words: dict[Hedge, str]) -> str:
    return "|".join(f"(?P<{hedge}>{pattern})" for hedge, pattern in words.items())


_HEDGE_BEFORE = re.compile(
    rf"(?:(?<![a-z])|(?=[<>≤≥]|n't))(?:{_named(_BEFORE)})(?: the age of)? ?[$€£]?$", re.I
)
# "Or" joins a bound to its number. "And" does so only at a phrase's end: "aged 65 and over."
_HEDGE_AFTER = re.compile(
    rf"(?: [a-z]+| years of age)? (?:or|and(?= (?:older|younger|\w+ ?(?:[.,;)]|$)))) "
    rf"(?:{_named(_AFTER)})\b(?! than)",
    re.I,
)
_LAST_DIGIT = re.compile(r"\d(?=\D*$)")


def hedge_of(text: str, number: Span) -> tuple[Hedge | None, str]:
    """Return a number's hedge, if it has one, and the words for it in lower case."""
    if match := _HEDGE_BEFORE.search(text, max(0, number.start - LOOK_BACK), number.start):
        hedge = next(each for each in _BEFORE if match[each])
        return hedge, match[hedge].lower()
    digit = _LAST_DIGIT.search(text, number.start, number.end)  # "3 or more days" is one span.
    for at in (number.end, digit.end() if digit else number.end):
        if match := _HEDGE_AFTER.match(text, at):
            hedge = next(each for each in _AFTER if match[each])
            return hedge, f"or {match[hedge].lower()}"
    return None, ""


def is_strict(words: str) -> bool:
    """Return whether a bound leaves out the number itself, as "more than" does."""
    return bool(re.fullmatch(rf"(?:{_MORE}|{_LESS}) than|over|above|under|below|[<>]", words))
