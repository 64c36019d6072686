"""A sentence's clauses, each of which may state a finding: its direction and its certainty."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from lsum_core.checks.certainty import Certainty, graded, worded
from lsum_core.checks.terms import keys_of, weights
from lsum_core.text.brackets import ASIDE, without_statistics

Direction = Literal["same", "down", "up", "better", "worse"]

_DIRECTIONS: dict[Direction, str] = {
    "same": r"(?:little|no|not \w+ an?y?)(?: \w+){0,4} (?:differences?|effects?|impact|changes?"
    r"|benefits?)|no(?:t any|t)? (?:better|worse|more or less)|similar|the same|equal(?:ly)?|comparable"
    r"|as (?:well|good|effective|safe) as|differ\w* little"
    r"|(?:not|\w+n't|no (?:sign|evidence) that|nothing to|fail\w* to)(?: \w+){0,3} (?:differ|affect|change|alter|work|help"
    r"|reduc|lower|decreas|increas|rais|improv|prevent|eas|reliev)\w*",
    "down": r"(?:reduc|decreas|shorten|lessen)\w*|lower(?:s|ed|ing)?|fewer|less(?! than)|shorter"
    r"|cuts?|fell|fall(?:en)|prevent(?:s|ed)?|rarer",
    "up": r"(?:increas|lengthen|prolong|boost)\w*|rais(?:e[sd]?|ing)|higher|greater(?! than)"
    r"|more(?! than| research| studies| trials| evidence)|(?<!or )(?<!no )longer|rose|risen?",
    "better": r"(?:improv|reliev|alleviat|protect|enhanc)\w*|better|eas(?:e[sd]?|ing)|help(?:s|ed)?"
    r"|benefits?|beneficial|superior|effective|cure[sd]?|works?",
    "worse": r"wors\w+|inferior|poorer|impair(?:s|ed)|aggravat\w+",
}
_DIRECTION = re.compile(
    r"\b(?:" + "|".join(f"(?P<{name}>{words})" for name, words in _DIRECTIONS.items()) + r")\b",
    re.I,
)
_EFFECT = re.compile(
    r"\b(?:caus(?:e[sd]?)|leads? to|led to|results? in|affects?|effects? (?:on|of)|impacts?|stops?"
    r"|keeps?|makes?|safe|accurate|associated|linked|differ\w*)\b",
    re.I,
)
_BREAK = re.compile(
    r";|,? (?:but|whereas|while|although|though)\b"
    r"|,? and (?=may|might|probably|likely|we |there |it )|(?<=\0),(?= \w)",
    re.I,
)
_CONTRAST = re.compile(r"[;,]? ?(?:but|whereas|while|(?:al)?though|however)", re.I)
_COMPARED = re.compile(
    r"\b(?:than|compared (?:with|to)|versus|vs|in comparison (?:with|to))\b\.?"
    r"(?: (?:in|with|for|on|those|people|women|men|children|babies|patients|participants|who|were"
    r"|had|have|take|took|taking|given|receiv\w+|using|treated)\b)*+"
    r"((?: (?!(?:for|in|at|on|after|during|may|probably|was|were|is|are|but)\b)[\w/+-]+){1,7})",
    re.I,
)
# These terms say how a finding is reported, and not what it is about.
_FRAMING = keys_of(
    "may, might, probably, likely, uncertain, unclear, unsure, know, whether, evidence, certainty,"
    "compared, versus, little, difference, effect, risk, result, make, slightly, study, people,"
    "similar, find, reduce, increase, improve, lead, cause, very, sure, suggest, given, take, use, get,"
    "number, often, between, group, both, every, due, up, through, least"
)


@dataclass(frozen=True)
class Clause:
    text: str  # with its statistics
    certainty: Certainty  # of its wording
    hedge: str  # the words that give that certainty
    previous: "Clause | None" = None  # the clause whose list this one goes on with

    @cached_property
    def plain(self) -> str:
        return without_statistics(self.text)

    @cached_property
    def topic(self) -> dict[str, int]:
        """The terms that say what it is about: its treatment, comparison, outcome and people."""
        return topic_of(self.plain)

    @cached_property
    def comparator(self) -> frozenset[str]:
        """The terms of what a treatment is compared with."""
        return frozenset(topic_of(", ".join(comparators(self.plain))))

    @cached_property
    def directions(self) -> dict[Direction, str]:
        """Each direction of an effect that it states, with its words."""
        matches = list(_DIRECTION.finditer(self.plain))
        if not matches and self.previous:
            return self.previous.directions
        return {name: match[0] for name in _DIRECTIONS for match in matches if match[name]}

    @cached_property
    def grade(self) -> tuple[Certainty, str] | None:
        return graded(self.text)

    @property
    def is_finding(self) -> bool:
        return bool(self.directions or _EFFECT.search(self.plain))


def comparators(text: str) -> list[str]:
    """Return what a treatment is compared with, in each comparison that the text makes."""
    return _COMPARED.findall(text)


def topic_of(text: str) -> dict[str, int]:
    every = weights(text).items()
    return {key: weight for key, weight in every if key not in _FRAMING and not key[0].isdigit()}


def clauses(sentence: str) -> Iterator[Clause]:
    """Yield the clauses. One that goes on with a list has the hedge of the one before it."""
    masked = ASIDE.sub(lambda aside: "\0" * len(aside[0]), sentence)
    start, last = 0, None
    for end in [*(each.start() for each in _BREAK.finditer(masked)), len(sentence)]:
        text = sentence[start:end]
        certainty, hedge = worded(without_statistics(text))
        previous = None if _CONTRAST.match(text) else last
        if previous and not hedge:
            certainty, hedge = previous.certainty, previous.hedge
        yield (last := Clause(text, certainty, hedge, previous))
        start = end
