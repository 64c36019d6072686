"""The small words on which a sentence's sense turns, which a rewrite must keep.

An entailment model reads past them, and a small model changes them easily.
"""

import re

from lsum_core.checks.evidence.certainty import Certainty, levels
from lsum_core.checks.evidence.clauses import Clause, clauses
from lsum_core.text.polarity import OPPOSITES
from lsum_core.text.prose import prose_sentences

_NEGATION = re.compile(r"\b(?:no|not|none|nor|neither|never|cannot|without|\w+n't)\b", re.I)
_NEGATIVE = re.compile(
    r"\b(?:(?:un|non|in|im|ir|il|dis)-?[a-z]{4,}|\w+less|lack|absen|fail|free|a?typical|asympt|few"
    r"|limited|scarce|paucity|preclud|alone|only|little)",
    re.I,
)
# A rewrite may have a word of one of these groups only if its sentence has one.
_NEVER_ADDED = [
    re.compile(rf"\b(?:{words})\b", re.I)
    for words in (
        r"much|far|a lot|great(?:ly)?|large(?:ly)?|big|substantial\w*|marked\w*|considerabl\w+"
        r"|major|profound\w*|dramatic\w*|huge|heav\w+|extensive\w*",
        r"all|every\w*|always|each|any|daily|annual\w*|total|overall|universal\w*|whole|entire",
        r"(?:caus|induc|produc|trigger)\w*|because|due|leads?|led|result\w*|since|as|from|owing|for"
        r"|ae?tiolog\w+|etiolog\w+|given|responsible|secondary|attribut\w+|related",
    )
]
_LINK = re.compile(r"\b(?:associat|correlat|link|relat(?:ed|ion)|tied|went with|goes with)", re.I)


def keeps_its_sense(sentence: str, rewrite: str) -> bool:
    """Return whether the hedges, negations and directions of the two are the same."""
    ours, theirs = _clauses(rewrite), _clauses(sentence)
    return (
        levels(rewrite) == levels(sentence)
        and not _leaves_one_unhedged(theirs, ours)
        and _is_negated_alike(sentence, rewrite)
        and _points_alike(theirs, ours)
        and all(words.search(sentence) for words in _NEVER_ADDED if words.search(rewrite))
        and not (_LINK.search(sentence) and _has_effect(theirs) and not _LINK.search(rewrite))
    )


def _clauses(text: str) -> list[Clause]:
    return [clause for sentence in prose_sentences(text) for clause in clauses(sentence)]


def _has_effect(parts: list[Clause]) -> bool:
    return any(clause.directions for clause in parts)


def _leaves_one_unhedged(theirs: list[Clause], ours: list[Clause]) -> bool:
    """Return whether a split has left a finding bare, as "It may help A. It also helps B." does."""

    def bare(parts: list[Clause]) -> bool:
        findings = (clause for clause in parts if clause.directions)
        return any(c.certainty == Certainty.SURE and not levels(c.text) for c in findings)

    return bare(ours) and not bare(theirs) and any(levels(clause.text) for clause in theirs)


def _is_negated_alike(sentence: str, rewrite: str) -> bool:
    """Return whether both or neither are negated. "Not enough" may stand for "insufficient"."""
    if _NEGATION.search(sentence):
        return bool(_NEGATION.search(rewrite))
    return not _NEGATION.search(rewrite) or bool(_NEGATIVE.search(sentence))


def _points_alike(theirs: list[Clause], ours: list[Clause]) -> bool:
    before, after = ({way for c in parts for way in c.directions} for parts in (theirs, ours))
    lost, gained = before - after, after - before
    is_reversed = any(OPPOSITES[way] in gained for way in lost if way != "same")
    return not is_reversed and "same" not in lost | gained
