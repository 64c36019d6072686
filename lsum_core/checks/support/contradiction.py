"""Rules for a sentence that reverses a finding, or gives it to other treatments or people."""

import re
from collections.abc import Iterator, Sequence

from lsum_core.checks.evidence.certainty import Certainty
from lsum_core.checks.evidence.clauses import Clause, comparators, topic_of
from lsum_core.checks.evidence.index import Match
from lsum_core.checks.evidence.sentences import NEARLY_ALL, RESTATED, SAME_TOPIC, Doubt, Sentence
from lsum_core.checks.evidence.terms import keys_of, share, terms
from lsum_core.checks.flags import quoted
from lsum_core.checks.support.swaps import swaps
from lsum_core.text.polarity import OPPOSITES

CLOSEST = 2  # A finding about another treatment raises a doubt if it is among this many nearest.

# For each group: the terms of a source that may be about it, and of one that is about others.
_GROUPS = {
    group: (keys_of(f"{group}, {near}"), keys_of(others))
    for group, near, others in (
        ("baby", "child, birth, preterm, pregnancy, fetus, fetal", "teenager, adult, woman, man"),
        ("child", "baby, teenager, school, boy, girl, toddler, preschool", "adult, woman, man"),
        ("teenager", "young, student, school", "baby, adult, woman, man"),
        ("adult", "woman, man, older, mother, parent, worker", "baby, child, teenager"),
        ("woman", "mother, pregnancy, girl, breast, womb, ovary, menopause, period", "man, child"),
        ("man", "father, boy, prostate", "woman, child"),
    )
}


def other_direction(sentence: Sentence) -> Iterator[Doubt]:
    """Doubt a finding if every clause of the source on its topic points the other way."""
    if any(each.certainty == Certainty.UNCERTAIN and each.topic for each in sentence.clauses):
        return
    for clause in sentence.clauses:
        matches = sentence.counterparts(clause) if clause.asserts else []
        # In other words it may name the opposite outcome, as survival for death.
        if not matches or matches[0].statement.share_of(clause.topic) < RESTATED:
            continue
        if reason := _reversal(clause, matches):
            closest = matches[0].statement
            flag = sentence.flag("contradiction", reason, closest)
            is_plain = not (
                _has_two_effects(matches[0].clause) or _is_of_controls(matches[0].clause)
            )
            yield Doubt(flag, is_plain and sentence.restates(clause.topic, closest))


def refuted_belief(sentence: Sentence) -> Iterator[Doubt]:
    """Doubt what the source gives as background, if one of its findings points the other way."""
    for clause in sentence.clauses if sentence.subject == "general" else ():
        matches = sentence.counterparts(clause, least=0) if clause.asserts else []
        finding = matches[0].clause.topic if matches else {}
        if share(finding, clause.topic) > SAME_TOPIC and (reason := _reversal(clause, matches)):
            yield Doubt(sentence.flag("contradiction", reason, matches[0].statement), False)


def _has_two_effects(clause: Clause) -> bool:
    """Return whether one effect acts on another, as in "blocked the increase"."""
    return bool(re.search(r"\b(?:suppress|inhibit|block|revers|attenuat|abolish)", clause.plain))


def _is_of_controls(clause: Clause) -> bool:
    """Return whether it gives the comparison from the other side, as "higher with placebo" does."""
    side = r"\b(?:higher|lower|more|less|fewer)(?: \w+)? (?:in|with) (?:the )?(?:control|placebo)\b"
    return bool(re.search(side, clause.plain))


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
    elif direction not in theirs and (
        direction == "same" or theirs <= {OPPOSITES[direction], "same"}
    ):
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
            is_only = all(each.share_of(rest) < RESTATED for each in others)
            is_clear = is_only and sentence.restates(rest, statement)
            reason = f"This has {quoted(ours)} where the source's finding has {quoted(theirs)}."
            yield Doubt(sentence.flag("contradiction", reason, statement), is_clear)


def other_comparison(sentence: Sentence) -> Iterator[Doubt]:
    """Doubt a finding that the source gives only under the heading of another comparison."""
    headed = {each for each in sentence.nearest if comparators(each.heading)}
    for clause in sentence.clauses:
        ours = clause.comparator or _comparator(sentence.heading)
        is_known = ours and ours in map(_comparator, sentence.index.headings)
        topic = {term: weight for term, weight in clause.topic.items() if term not in ours}
        saying = [
            statement
            for statement in (sentence.nearest if is_known and clause.directions else ())
            if statement.is_report
            for each in statement.clauses
            if each.directions.keys() == clause.directions.keys()
            and share(topic, each.topic.keys() | topic_of(statement.heading)) >= NEARLY_ALL
            and (ours <= each.topic.keys() | topic_of(statement.heading) or statement in headed)
        ]
        if saying and all(each in headed and not ours <= each.terms.keys() for each in saying):
            reason = f"The source gives this finding for {quoted(saying[0].heading)}."
            yield Doubt(sentence.flag("contradiction", reason, saying[0]), True)


def _comparator(heading: str) -> frozenset[str]:
    return frozenset(topic_of(", ".join(comparators(heading))))


def other_people(sentence: Sentence) -> Iterator[Doubt]:
    """Doubt a claim about a group, such as children, if the source names only other groups."""
    index = sentence.index
    groups = [term for term in terms(sentence.claim) if term.key in _GROUPS]
    for term in groups if sentence.subject == "study" else ():
        near, others = ({key for key in keys if key in index} for keys in _GROUPS[term.key])
        if others and not near:
            named = (
                t.of(s.plain) for s in index.statements for t in terms(s.plain) if t.key in others
            )
            theirs = quoted(next(named, "others"))
            reason = f"This has {quoted(term.of(sentence.claim))} where the source has {theirs}."
            # Beside the source's own group, it adds a detail and contradicts nothing.
            yield Doubt(sentence.flag("contradiction", reason), others.isdisjoint(sentence.terms))
