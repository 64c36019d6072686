"""Rules for a sentence that reverses a finding, or gives it to other treatments or people."""

from collections.abc import Iterator, Sequence

from lsum_core.checks.certainty import Certainty
from lsum_core.checks.clauses import Clause, Direction
from lsum_core.checks.evidence import Match
from lsum_core.checks.flags import Flag
from lsum_core.checks.sentences import Sentence
from lsum_core.checks.terms import keys_of, terms

# A claim with less of its topic in a clause may name the opposite outcome, as survival for death.
SAME_OUTCOME = 0.7

_OPPOSITES: dict[Direction, set[Direction]] = {
    "down": {"up", "same"},
    "up": {"down", "same"},
    "better": {"worse", "same"},
    "worse": {"better", "same"},
    "same": {"down", "up", "better", "worse"},
}
# A source that speaks of a group on the right may be about the one on the left.
_GROUPS = {
    next(iter(keys_of(group))): keys_of(f"{group}, {near}")
    for group, near in {
        "baby": "birth, preterm, pregnancy, fetus, fetal, breastfeeding",
        "child": "baby, teenager, school, boy, girl, toddler, preschool",
        "teenager": "young, student, school",
        "adult": "woman, man, older, aged, years, people",
        "woman": "mother, pregnancy, girl, breast, womb, ovary, menopause, postmenopausal, period",
        "man": "father, boy, prostate",
    }.items()
}


def contradictions(sentence: Sentence) -> Iterator[Flag]:
    yield from _other_people(sentence)
    for clause in sentence.clauses:
        matches = sentence.counterparts(clause)
        if matches and (reason := _other_direction(clause, matches)):
            yield sentence.flag("contradiction", reason, matches[0].statement)


def _other_direction(clause: Clause, matches: Sequence[Match]) -> str | None:
    """Give a reason if every clause of the source on the same topic points the other way."""
    if len(clause.directions) != 1 or clause.certainty == Certainty.UNCERTAIN:
        return None
    [(direction, words)] = clause.directions.items()
    best = matches[0]
    shared = sum(weight for term, weight in clause.topic.items() if term in best.statement.terms)
    if shared < SAME_OUTCOME * sum(clause.topic.values()) or not best.clause.directions:
        return None
    if best.clause.certainty == Certainty.UNCERTAIN:
        return None
    theirs = {each for match in matches for each in match.clause.directions}
    if _is_turned(clause, best.clause):
        is_kept = theirs == {direction} and direction != "same"
        if is_kept and all(_is_turned(clause, match.clause) for match in matches):
            return "The source compares these two the other way round."
    elif theirs <= _OPPOSITES[direction]:
        other = next(iter(best.clause.directions.values()))
        return f"This says \u201c{words}\u201d where the source says \u201c{other}\u201d."
    return None


def _is_turned(claim: Clause, source: Clause) -> bool:
    """Return whether one compares A with B, and the other B with A."""
    ours, theirs = claim.comparator - source.comparator, source.comparator - claim.comparator
    return bool(ours & source.topic.keys() and theirs & claim.topic.keys())


def _other_people(sentence: Sentence) -> Iterator[Flag]:
    index = sentence.index
    if sentence.subject != "study" or not any(group in index for group in _GROUPS):
        return
    for term in terms(sentence.claim):
        if term.key in _GROUPS and not any(near in index for near in _GROUPS[term.key]):
            reason = f"The source is about other people than \u201c{term.of(sentence.claim)}\u201d."
            yield sentence.flag("contradiction", reason)
