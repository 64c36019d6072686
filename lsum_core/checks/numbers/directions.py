"""Which way a number says that something changed: "fell by 30%", or "30% higher"."""

import re

from lsum_core.text.polarity import CHANGES, OPPOSITES, Direction
from lsum_core.text.span import Span

LOOK_BACK = 100  # characters, which hold "reduced the risk of a stay in hospital by about"

# "Faster" and "slower" are left out, since a shorter time is also a higher speed.
_VERBS: dict[Direction, str] = {
    "up": CHANGES["up"] + r"|ris(?:es|ing)|gr[eo]w[ns]?|(?:go|goes|gone|went) up"
    r"|(?:gain|extend|climb|elevat)\w*",
    "down": CHANGES["down"] + r"|(?:declin|diminish|drop)\w*|fall(?:s|ing)?|cutting"
    r"|los(?:es?|s|t|ing)|shr[aiu]nks?|(?:go|goes|gone|went) down",
    "better": CHANGES["better"],
    "worse": CHANGES["worse"] + r"|deteriorat\w+",
}
_COMPARATIVES: dict[Direction, str] = {
    "up": "higher|more|greater|larger|longer|heavier|later|extra",
    "down": "lower|less|fewer|smaller|shorter|lighter|earlier|sooner",
    "better": "better",
    "worse": "worse",
}
_ANY = "|".join(f"(?P<{way}>{_VERBS[way]}|{_COMPARATIVES[way]})" for way in _VERBS)
_WORD = re.compile(rf"\b(?:{_ANY})\b(?! than)", re.I)
_CLAUSE_END = re.compile(r"[.?!;]\s|\n|\b(?:but|while|whereas|although|because|when)\b", re.I)
_HEDGE = (
    r"(?:(?:an? (?:average|mean|median) of|about|around|approximately|roughly|nearly|almost|only"
    r"|over|under|up to|at least|as much as|(?:more|less) than) ){0,2}~?"
)
_BY = re.compile(rf"\bby {_HEDGE}$", re.I)
_VERB_BESIDE = re.compile(
    rf"\b(?:{'|'.join(_VERBS.values())}) (?:\w+ly )?(?:(?:of|to|from) )?{_HEDGE}$", re.I
)
_AFTER = re.compile(
    r"(?:[ -](?:points?|times|fold|units?|relative|absolute|risk|average|mean)){0,2} "
    rf"(?:{'|'.join(_COMPARATIVES.values())}|(?:in|de)creased?|reduc(?:tion|ed)|decline|drop|fall"
    r"|rise|gain|loss|improvement|worsening)\b",
    re.I,
)
_NUMERAL = re.compile(r"-?[\d.,]+|[a-z-]+", re.I)
_SHARE_OF_A_GROUP = re.compile(r" of\b")


def direction_of(text: str, number: Span, since: int) -> tuple[Direction | None, str]:
    """Return the direction of the change that a number measures, and the words that show it.

    The words are looked for from `since`, where the number before it ends. There is no direction
    if they point both ways, as in "lost 2 kg more".
    """
    start = max(since, number.start - LOOK_BACK)
    start = max([start, *(each.end() for each in _CLAUSE_END.finditer(text, start, number.start))])
    numeral = _NUMERAL.match(text, number.start)  # "30 fewer per 1000" is one span.
    after = _AFTER.match(text, number.end) or (numeral and _AFTER.match(text, numeral.end()))
    follows_a_word = _BY.search(text, start, number.start) or _VERB_BESIDE.search(
        text, start, number.start
    )
    if not after and (not follows_a_word or _SHARE_OF_A_GROUP.match(text, number.end)):
        return None, ""
    words = list(_WORD.finditer(text, start, number.start))
    own = [*_WORD.finditer(text, *after.span())] if after else words[-1:]
    way = next((each for each in _VERBS if own and own[-1][each]), None)
    if not way or any(word[OPPOSITES[way]] for word in words):
        return None, ""
    return way, text[min(own[-1].start(), number.start) : max(own[-1].end(), number.end)]
