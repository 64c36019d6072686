"""The "95%" of "95% CI", which is a setting of the statistics and not a result."""

import re

from lsum_core.text.span import Span

LOWEST_LEVEL = 80  # In "30% CI 20% to 40%", the first number is a result.
LOOK_BACK = 40  # characters, which hold "confidence interval was set at"

INTERVAL = (
    r"(?:(?-i:Cr?Is?|CRIs?|Cls?|CLs?|IC|UIs?|Pr?Is?|HDI|HPDI?|LoA)(?![a-z])|cr?is?\b|c\.i\b"
    r"|confidence|credib(?:le|ility)|(?:uncertainty|predicti(?:on|ve)|compatibility) interval"
    r"|limits of agreement|highest (?:posterior )?density)"
)
_QUALIFIER = r"(?:(?:one|two|[12])-sided|exact|bayesian|bootstrap(?:ped)?|upper|lower|level of)"
_BEFORE_AN_INTERVAL = re.compile(rf"[ -]{{0,2}}(?:{_QUALIFIER} ){{0,2}}\[?{INTERVAL}", re.I)
# A plain summary says "we are 95% sure that the true effect lies between".
_IN_PLAIN_WORDS = re.compile(
    r" (?:confident|sure|certain(?:ty)?|chance|probability|likely|of the time)\b"
    r"[^.\n]{0,60}\b(?:true|real|actual|lies?|between|range)\b",
    re.I,
)
_AFTER_AN_INTERVAL = re.compile(
    r"(?<!%)(?<!% )\b(?:(?-i:Cr?Is?|IC)|(?:confidence|credible) (?:interval|level|limit)s?)"
    r"(?: (?:of|at|was|(?:was |were )?set at))?[ :=(\[]{0,3}$",
    re.I,
)
_OPENS_A_RANGE = re.compile(r"(?: ?- ?| to |, ?)\d+(?:\.\d+)? ?%")
_USUAL_LEVELS = (90, 95, 99)


def is_confidence_level(text: str, number: Span, value: float) -> bool:
    """Return whether a percentage, or a bare number, is the level of an interval."""
    if not LOWEST_LEVEL <= value < 100:
        return False
    if _BEFORE_AN_INTERVAL.match(text, number.end):
        return True
    if value not in _USUAL_LEVELS:
        return False
    follows = _AFTER_AN_INTERVAL.search(text, max(0, number.start - LOOK_BACK), number.start)
    if follows and not number.of(text)[-1].isdigit():
        return not _OPENS_A_RANGE.match(text, number.end)
    return bool(_IN_PLAIN_WORDS.match(text, number.end))
