"""Rules for a sentence that reverses a finding, or gives it to other treatments or people."""

from collections.abc import Iterator, Sequence

from lsum_core.checks.certainty import Certainty
from lsum_core.checks.clauses import Clause, Direction, topic_of
from lsum_core.checks.evidence import Match
from lsum_core.checks.flags import quoted
from lsum_core.checks.sentences import RESTATED, Doubt, Sentence
from lsum_core.checks.swaps import swaps
from lsum_core.checks.terms import keys_of, terms

CLOSEST = 2  # A finding about another treatment raises a doubt if it is among this many nearest.

_OPPOSITES: dict[Direction, set[Direction]] = {
    "down": {"up", "same"},
    "up": {"down", "same"},
    "better": {"worse", "same"},
    "worse": {"better", "same"},
    "same": {"down", "up", "better", "worse"},
}
# A source that has a term on the right may be about the group on the left.
_GROUPS = {
    group: keys_of(f"{group}, {near}")
    for group, near in {
        "baby": "child, birth, preterm, pregnancy, fetus, fetal, breastfeeding",
        "child": "baby, teenager, school, boy, girl, toddler, preschool",
        "teenager": "young, student, school",
        "adult": "woman, man, older, aged, years, people",
        "woman": "mother, pregnancy, girl, breast, womb, ovary, menopause, postmenopausal, period",
        "man": "father, boy, prostate",
    }.items()
}


def other_direction(sentence: Sentence) -> Iterator[Doubt]:
    """Doubt a finding if every clause of the source on its topic points the other way."""
    for clause in sentence.clauses:
        matches = sentence.counterparts(clause)
        # In other words it may name the opposite outcome, as survival for death.
        if not matches or matches[0].statement.share_of(clause.topic) < RESTATED:
            continue
        if reason := _reversal(clause, matches):
            yield Doubt(sentence.flag("contradiction", reason, matches[0].statement), True)


def _reversal(clause: Clause, matches: Sequence[Match]) -> str | None:
    best = matches[0].clause
    if len(clause.directions) != 1 or not best.directions:
        return None
    if Certainty.UNCERTAIN in (clause.certainty, best.certainty):
        return None
    [(direction, words)] = clause.directions.items()
    theirs = {each for match in matches for each in match.clause.directions}
    if _is_turned(clause, best):
        is_kept = theirs == {direction} and direction != "same"
        if is_kept and all(_is_turned(clause, match.clause) for match in matches):
            return "The source compares these two the other way round."
    elif theirs <= _OPPOSITES[direction]:
        other = next(iter(best.directions.values()))
        return f"This says {quoted(words)} where the source says {quoted(other)}."
    return None


def _is_turned(claim: Clause, source: Clause) -> bool:
    """Return whether one compares A with B, and the other B with A."""
    ours, theirs = claim.comparator - source.comparator, source.comparator - claim.comparator
    return bool(ours & source.topic.keys() and theirs & claim.topic.keys())


def other_treatment(sentence: Sentence) -> Iterator[Doubt]:
    """Doubt a finding whose closest evidence is about another treatment or comparison."""
    found = list(swaps(sentence))
    others = [each for each in sentence.nearest if all(each is not s.statement for s in found)]
    for statement, ours, theirs in found:
        if statement in sentence.nearest[:CLOSEST]:
            swapped = topic_of(ours)
            rest = {t: w for t, w in topic_of(sentence.claim).items() if t not in swapped}
            share = statement.share_of(rest)
            is_clear = share >= RESTATED and all(o.share_of(rest) < RESTATED for o in others)
            reason = f"This has {quoted(ours)} where the source's finding has {quoted(theirs)}."
            yield Doubt(sentence.flag("contradiction", reason, statement), is_clear)


def other_people(sentence: Sentence) -> Iterator[Doubt]:
    """Doubt a claim about a group, such as children, if the source names only other groups."""
    index = sentence.index
    if sentence.subject != "study" or not any(group in index for group in _GROUPS):
        return
    for term in terms(sentence.claim):
        if term.key in _GROUPS and not any(near in index for near in _GROUPS[term.key]):
            reason = f"The source is about other people than {quoted(term.of(sentence.claim))}."
            yield Doubt(sentence.flag("contradiction", reason), True)
