"""What a summary must not leave out: the main conclusion, the harms and the certainty."""

import re
from collections.abc import Iterator, Sequence

from lsum_core.checks.evidence.certainty import Certainty
from lsum_core.checks.evidence.clauses import topic_of
from lsum_core.checks.evidence.index import SourceIndex
from lsum_core.checks.evidence.sentences import Sentence
from lsum_core.checks.evidence.statements import Statement
from lsum_core.checks.evidence.terms import keys_of
from lsum_core.checks.flags import Flag

REPORTING = ("results", "discussion", "conclusion", "abstract", None)
CONCLUSION = "the source's main conclusion"
LEAST_SHARED = 0.25  # A summary's findings have at least this share of a conclusion that they give.

CONCLUDES = re.compile(
    r"(?:in (?:conclusion|summary)|we conclude|overall|(?:taken )?together"
    r"|(?:these|our) (?:results|findings|data) (?:suggest|show|indicate|demonstrate))\b",
    re.I,
)
ADVICE = re.compile(
    r"\b(?:future|further|more) (?:[\w-]+ ){0,3}(?:research|studies|trials|RCTs|work)\b"
    r"|\b(?:(?:are|is) (?:\w+ly )?(?:needed|required)|we (?:\w+ly )?recommend(?! against)"
    r"|should(?! not| never| be avoided))\b",
    re.I,
)
WARNING = re.compile(
    r"\b(?:(?:should|must) (?:not|never) (?:be (?:\w+ly )?(?:given|used|prescribed|taken|offered)"
    r"|take|receive|use)|(?:should|must) be avoided|recommend against|contraindicated)\b"
)
_LAY_WARNING = re.compile(r"\b(?:not|never|\w+n't|avoid\w*|against|contraindicated|unsafe)\b")
_HARM = re.compile(
    r"\b(?:(?:adverse|side|unwanted|harmful|undesirable)[- ](?:drug )?(?:effect|event|reaction)s?"
    r"|harms|toxicit(?:y|ies)|well[- ]tolerated)\b",
    re.I,
)
_SYMPTOMS = keys_of(
    """nausea, vomiting, diarrhoea, constipation, rash, headache, dizziness, drowsiness, bleeding,
    damage, allergy"""
)
_BEFELL = re.compile(r"\b(?:occurred|caused)\b")
_LAY_HARM = re.compile(
    r"\b(?:adverse|side[- ]effect|unwanted|undesir|harm|toxic|tolera|(?:un)?safe|complication"
    r"|reaction|danger)",
    re.I,
)
_OF_CERTAINTY = re.compile(
    r"\b(?:(?:un)?certain|confiden(?!ce interval)|(?:un)?sure\b|(?:un)?reliab|trust|cautio"
    r"|quality(?! of life)|weak|strong evidence|limited|bias)",
    re.I,
)


def omissions(summary: str, sentences: Sequence[Sentence], index: SourceIndex) -> Iterator[Flag]:
    claims = [each for each in sentences if each.subject != "label"]
    reported = [s for s in index.statements if s.role in REPORTING and not ADVICE.search(s.text)]
    left_out = {
        CONCLUSION: _conclusion(claims, reported, index),
        "what the source says of harms": _harms(claims, reported, index),
        "the source's warning": _warning(claims, reported),
        "how sure the source's evidence is": _certainty(claims, reported),
    }
    for what, statement in left_out.items():
        if statement:
            reason = f"The summary seems to leave out {what}."
            yield Flag(len(summary), len(summary), "omission", "", reason, source=[statement.span])


def _conclusion(
    claims: Sequence[Sentence], reported: Sequence[Statement], index: SourceIndex
) -> Statement | None:
    """Return the first finding of the source's conclusion, unless the summary gives it."""
    closing = [s for s in reported if s.role == "conclusion" or CONCLUDES.match(s.text)]
    closing = [s for s in closing if s.role] or closing
    main = next((each for each in closing if _is_finding(each)), None)
    if main is None:
        return None
    results = [claim for claim in claims if _states_a_result(claim)]
    # A summary in its own words may be closer to the first result, which the conclusion restates.
    first = [s for s in reported if _is_finding(s) and s.role == "results"][:1]
    if any(claim.nearest[0] in (main, *first) and _has_effect(claim) for claim in results):
        return None
    topic = index.telling(topic_of(main.plain))
    said = {term for claim in results for term in claim.terms}
    shared = sum(weight for term, weight in topic.items() if term in said)
    return main if shared < LEAST_SHARED * sum(topic.values()) else None


def _is_finding(statement: Statement) -> bool:
    is_of_method = re.search(r"\b(?:downgrad|been included)", statement.text)
    return any(clause.is_finding for clause in statement.clauses) and not is_of_method


def _has_effect(claim: Sentence) -> bool:
    return any(clause.directions for clause in claim.clauses) and not _LAY_HARM.search(claim.text)


def _states_a_result(claim: Sentence) -> bool:
    is_aim = re.search(r"\b(?:want|aim|look(?:ed)? for|search|set out)", claim.text, re.I)
    is_finding = any(c.is_finding or c.hedge or c.grade for c in claim.clauses)
    is_result = is_finding or re.search(r"\b(?:no|not|found|show\w*)\b", claim.text)
    # Background on the same treatment has many of a finding's words, and is closer to its own.
    closest = max(claim.nearest, key=lambda each: each.share_of(claim.terms), default=None)
    is_background = not closest or closest.role == "background"
    return bool(is_result and claim.subject == "study" and not (is_aim or is_background))


def _harms(
    claims: Sequence[Sentence], reported: Sequence[Statement], index: SourceIndex
) -> Statement | None:
    harms = [each for each in reported if reports_harm(each, index)]
    if not harms or any(_LAY_HARM.search(claim.text) for claim in claims):
        return None
    # A summary may name the harm itself, as "some had blisters" does.
    others = {term for each in set(index.statements) - set(harms) for term in each.terms}
    named = {term for each in harms for term in topic_of(each.plain)} - others
    named |= _SYMPTOMS & {term for each in harms for term in each.terms}
    is_named = (named & c.terms.keys() for c in claims if set(c.evidence) & set(harms))
    return None if any(is_named) else harms[0]


def _warning(claims: Sequence[Sentence], reported: Sequence[Statement]) -> Statement | None:
    warnings = [s for s in reported if s.role == "conclusion" and WARNING.search(s.plain)]
    given = {each for c in claims if _LAY_WARNING.search(c.text) for each in c.evidence}
    return warnings[0] if warnings and given.isdisjoint(warnings) else None


def reports_harm(statement: Statement, index: SourceIndex) -> bool:
    """Return whether it speaks of harms, or of more of a symptom that the study did not treat."""
    treated = {term for each in index.aim or index.statements[:1] for term in each.terms}
    more = (c for c in statement.clauses if "up" in c.directions or _BEFELL.search(c.plain))
    has_symptom = any((_SYMPTOMS - treated) & clause.topic.keys() for clause in more)
    return has_symptom or bool(_HARM.search(f"{statement.heading} {statement.plain}"))


def _certainty(claims: Sequence[Sentence], reported: Sequence[Statement]) -> Statement | None:
    graded = [each for each in reported if any(clause.grade for clause in each.clauses)]
    if not graded or any(_OF_CERTAINTY.search(claim.text) for claim in claims):
        return None
    # GRADE's own way to give the certainty is the verb: may, probably, or none if it is high.
    levels = {c.grade[0] for each in graded for c in each.clauses if c.grade}
    is_hedged = (c.hedge for claim in claims if claim.subject == "study" for c in claim.clauses)
    return None if levels == {Certainty.SURE} or any(is_hedged) else graded[0]
