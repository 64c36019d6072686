"""Whether the dash before a number is a minus sign."""

import re
from typing import NamedTuple

LOOK_BACK = 24  # characters, which hold the longest word that announces a value, and the dash

_MINUS = re.compile(
    r"(?:(?<![\w%)\]-])(?<![\d%] )-|\bminus |(?<=\d-)-|(?<=\d -)-|(?<=[ (=])(?<![\d%] )\u2014)$",
    re.I,
)
_SPACED = re.compile(r"(?:(?<=[^\d%\s] )|(?<=[(\[=,;:<>≤≥]))- {1,2}$")
# After one of these a value must follow, so a dash is neither a pause nor a bullet.
_ANNOUNCES_A_VALUE = re.compile(
    r"(?:[(\[=<>≤≥]|\d[,;]|\d ?-|\b(?:was|were|is|are|of|by|to|from|between|vs\.?|versus)"
    r"|\d and|\b(?:[sw]?md|rd|cr?i|difference|change|interval|mean|median)[\])]?[:,]?) ?$",
    re.I,
)
_ONLY_MINUS = "\u2212\u02d7\u2796"  # Unlike a hyphen or a dash, these have no other use.


class Sign(NamedTuple):
    start: int  # where the number begins, with its sign
    is_negative: bool = False
    is_doubtful: bool = False  # "Weight - 2.4 kg" may hold a minus sign or a pause.


def sign_before(text: str, written: str, at: int) -> Sign:
    """Return the sign of the number that begins `at`. `written` has the marks as they were."""
    near, is_digits = max(0, at - LOOK_BACK), not text[at].isalpha()
    if minus := _MINUS.search(text, near, at):
        # A hyphen that opens a line is a bullet, and one before a word joins two.
        is_bullet = text[at - 2 : at - 1] == "\n" and written[at - 1] not in _ONLY_MINUS
        if len(minus[0]) > 1 or (is_digits and not is_bullet):
            return Sign(minus.start(), is_negative=True)
    elif is_digits and (dash := _SPACED.search(text, near, at)):
        start = dash.start()
        if written[start] in _ONLY_MINUS or _ANNOUNCES_A_VALUE.search(text, near, start):
            return Sign(start, is_negative=True)
        return Sign(at, is_doubtful=True)
    return Sign(at)
