"""The numbers that point to a reference, as in "[12]", and say nothing of the study."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import groupby, pairwise

from lsum_core.checks.numbers.numerals import LABELS, NUMBER_WORDS
from lsum_core.checks.numbers.units import is_countable, unit_after
from lsum_core.text.span import Span

LOOK_BACK = 80  # characters, within which "median" or "SD" says what a bracket holds

_LIST = r"[1-9]\d{0,2}(?:(?:[,;] ?| ?- ?)[1-9]\d{0,2}){0,30}"
_TIGHT_LIST = r"[1-9]\d{0,2}(?:[,-][1-9]\d{0,2}){0,30}"
# A power of ten is the only superscript that is an amount. That of "I^2" is none either.
_RAISED = re.compile(rf"(?<!\b10)\^(?:[(\[{{]{_LIST}[)\]}}]|{_TIGHT_LIST}(?!\d))", re.ASCII)
_NAMED = re.compile(rf"\b[Rr]ef(?:s?\.? ?|erences ){_LIST}(?!\d|\.\d)", re.ASCII)
_SQUARE = re.compile(rf"\[{_LIST}\]", re.ASCII)
_ROUND = re.compile(rf"\({_LIST}\)", re.ASCII)
# A superscript that has lost its height is joined to the word or the mark before it.
_JOINED = re.compile(
    rf"(?:(?<![A-Za-z])(?P<word>[A-Za-z]{{2,40}})|[%)\]\"\u201d])(?P<mark>[.,;]?)"
    rf"(?P<list>{_LIST})(?=\s|$|[.,;](?!\d))",
    re.ASCII,
)
_BEFORE_A_NUMBER = LABELS | {"approx", "ca", "no", "nos", "pp", "vs", "about", "than", "from"}
_SHORTEST_WORD = 4  # letters; a number joined to a shorter word, as in "of580", only lacks a space
_NEW_SENTENCE = re.compile(r" *(?:$|\n| [A-Z(\[\d])")

_STATISTIC = r"\b(?:iqr|ranges?|ranging|median|mean|sd|sem?|cr?i|intervals?|n|aged?|scale|scores?)"
_AFTER_A_STATISTIC = re.compile(rf"{_STATISTIC}[:,]? ?$", re.I)
_AFTER_ITS_VALUE = re.compile(rf"{_STATISTIC}\b(?:[^.\n]|\.\d)*\d(?:%| [a-z/]+)? ?$", re.I)
_AFTER_A_NUMBER = re.compile(r"(?<![\w.-])(?!(?:19|20)\d\d ?$)-?[\d.,]*\d(?P<percent> ?%)? ?$")
_LAST_WORD = re.compile(r"(?P<counted>\d (?:[a-z]+ )?)?\b(?P<word>[A-Za-z]+) ?$")
_ASKS_FOR_A_COUNT = re.compile(
    r"\b(?:(?:most|many|few|fewer|more|all|some|the|of)(?: [\w-]+){1,3}|group|arm) ?$", re.I
)
_NEXT_WORD = re.compile(r" ([a-z]{1,20})")
_STOP = re.compile(r"[.?!]\s|\n")
_DIGITS = re.compile(r"\d+", re.ASCII)


def citations(text: str) -> Iterator[Span]:
    """Yield the place of each number of each citation."""
    places = [
        *(match.span() for pattern in (_RAISED, _NAMED) for match in pattern.finditer(text)),
        *(match.span() for match in _SQUARE.finditer(text) if not _holds_data(text, match)),
        *_in_round_brackets(text),
        *(match.span("list") for match in _JOINED.finditer(text) if _was_raised(text, match)),
    ]
    for place in places:
        yield from (Span(*each.span()) for each in _DIGITS.finditer(text, *place))


def _holds_data(text: str, bracket: re.Match[str]) -> bool:
    """Return whether a bracket gives a spread or a count, as in "median 5 days [3-7]"."""
    before = text[max(0, bracket.start() - LOOK_BACK) : bracket.start()]
    number = _AFTER_A_NUMBER.search(before)
    if number and (not number["percent"] or bracket[0].startswith("(")):
        return True
    return bool(
        _AFTER_A_STATISTIC.search(before)
        or _AFTER_ITS_VALUE.search(before)
        or (bracket[0].startswith("(") and _is_an_amount(text, bracket.end()))
    )


def _in_round_brackets(text: str) -> Iterator[tuple[int, int]]:
    """Yield each "(12)" that is not a count, as those of "rash (7) and nausea (3)" are."""
    brackets = list(_ROUND.finditer(text))
    stops = [stop.start() for stop in _STOP.finditer(text)] if brackets else []
    for _, group in groupby(brackets, key=lambda bracket: bisect(stops, bracket.start())):
        in_sentence = list(group)
        lone = [int(each[0][1:-1]) for each in in_sentence if each[0][1:-1].isdigit()]
        # References are numbered in the order in which they are cited.
        is_tally = any(second != first + 1 for first, second in pairwise(lone))
        for bracket in in_sentence:
            if not (is_tally or _holds_data(text, bracket) or _is_a_count(text, bracket)):
                yield bracket.span()


def _is_a_count(text: str, bracket: re.Match[str]) -> bool:
    """Return whether the words beside a bracket are counted by it, as in "most trials (12)"."""
    before = text[max(0, bracket.start() - LOOK_BACK) : bracket.start()]
    if not (last := _LAST_WORD.search(before)):
        return not before.strip()
    word = last["word"]
    if word.lower() in NUMBER_WORDS:
        return True
    if not bracket[0][1:-1].isdigit() or last["counted"] or not is_countable(word):
        return False
    # A citation mostly ends its sentence: "It is common in children (12)."
    return not text.startswith(".", bracket.end()) or bool(_ASKS_FOR_A_COUNT.search(before))


def _was_raised(text: str, match: re.Match[str]) -> bool:
    word, mark = match["word"] or "", match["mark"]
    if word.lower() in _BEFORE_A_NUMBER or (not word and mark != "."):
        return False
    if mark == ".":  # In "It helped.12 trials agree", only a space is missing.
        return bool(_NEW_SENTENCE.match(text, match.end()))
    if not mark and (len(word) < _SHORTEST_WORD or not word.islower()):
        return False
    return not _is_an_amount(text, match.end())


def _is_an_amount(text: str, end: int) -> bool:
    """Return whether a unit, or a word such as "women", follows the number that has this end."""
    following = _NEXT_WORD.match(text, end)
    return bool((following and is_countable(following[1])) or unit_after(text, end)[0])
