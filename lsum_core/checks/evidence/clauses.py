"""A sentence's clauses, each of which may state a finding: its direction and its certainty."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from lsum_core.checks.evidence.certainty import Certainty, graded, worded
from lsum_core.checks.evidence.terms import keys_of, weights
from lsum_core.text.brackets import ASIDE, without_statistics
from lsum_core.text.polarity import CHANGES, Direction

Effect = Direction | Literal["same"]

_NOT = r"(?:not|\w+n't|nothing to|fail\w* to|no (?:sign|evidence) that)"
_DIRECTIONS: dict[Effect, str] = {
    "same": r"(?:little|no|not \w+ an?y?)(?: \w+){0,4} "
    r"(?:difference|effect|impact|change|benefit)s?"
    r"|no(?:t any|t)? (?:better|worse|more or less)|similar|the same|equal(?:ly)?|comparable"
    r"|as (?:well|good|effective|safe) as|differ\w* little"
    rf"|{_NOT}(?: \w+){{0,3}} (?:differ|affect|change|alter|work|help|reduc|lower|decreas|increas"
    r"|rais|improv|prevent|eas|reliev)\w*",
    "down": CHANGES["down"] + r"|lower|fewer|less(?! than)|shorter|prevent(?:s|ed)?|rarer",
    "up": CHANGES["up"] + r"|higher|greater(?! than)|(?<!or )(?<!no )longer(?! studies|-)"
    r"|more(?! than| research| studies| trials| evidence)",
    "better": CHANGES["better"] + r"|(?:reliev|alleviat|protect|enhanc)\w*|eas(?:e[sd]?|ing|ier)"
    r"|better|help(?:s|ed)?|benefits?|beneficial|superior|effective|cure[sd]?|works?",
    "worse": CHANGES["worse"] + r"|worse|inferior|poorer|harder|impair(?:s|ed)|aggravat\w+",
}
_DIRECTION = re.compile(
    r"\b(?:" + "|".join(f"(?P<{name}>{words})" for name, words in _DIRECTIONS.items()) + r")\b",
    re.I,
)
_EFFECT = re.compile(
    r"\b(?:caus(?:e[sd]?)|leads? to|led to|because of|results? in|affects?|effects? (?:on|of)"
    r"|impacts?|stops?|keeps?|makes?|saves?|safe(?:ly)?|accurate|reliable way|associated|linked"
    r"|differ(?:s|ed|ence)?|sooner|faster|quicker|earlier|not (?:harm|damage)"
    r"|(?-i:may)|might|probably|will)\b",
    re.I,
)
# A clause with these words is an aim, advice, a possibility, an old belief or a remark on studies.
_UNASSERTED = re.compile(
    r"\b(?:wanted|aim(?:ed)?|looked at|(?:asked|investigate|decide|see|studied|out) (?:whether|if)"
    r"|needed|required|should|future|will be assessed|can|earlier studies|previously|thought"
    r"|confidence in|trust|less certain|too small|took part|studies say"
    r"|(?:found|included|identified) \w+ (?:studies|trials))\b",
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
    """may, might, probably, likely, uncertain, unclear, unsure, sure, know, whether, suggest,
    evidence, certainty, study, people, find, result, compared, versus, between, group, both,
    little, slightly, very, similar, difference, effect, risk, reduce, increase, improve, make,
    lead, cause, due, given, take, use, get, number, often, every, up, through, least"""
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
    def directions(self) -> dict[Effect, str]:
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

    @property
    def asserts(self) -> bool:
        """Whether it gives a finding as the study's, however doubtfully."""
        return self.is_finding and not _UNASSERTED.search(self.plain)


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
