"""Sentences that are surer than their source, or much less sure. Entailment misses these."""

import re
from collections.abc import Iterator, Sequence

from lsum_core.checks.certainty import EMPHATIC, Certainty
from lsum_core.checks.clauses import Clause
from lsum_core.checks.evidence import Match
from lsum_core.checks.flags import Flag
from lsum_core.checks.sentences import Sentence

_NO_FINDING = re.compile(
    r"\b(?:whether(?! or not)|if|wanted|aim(?:ed)?|needed|should|future|confidence|trust"
    r"|(?:found|included|identified) \w+ (?:studies|trials))\b",
    re.I,
)
_OF_BIAS = re.compile(r"\b(?:bias|blinded)\b")
_PAST = re.compile(r"\b(?:was|were|had|did|fell|rose|found|led|made|got|(?!need)\w{3,}ed)\b", re.I)
_PRESENT = re.compile(
    r"\b(?:is|are|has|have|does|do|will|(?:reduc|increas|improv|decreas|rais|eas|caus|reliev)es"
    r"|(?:lower|prevent|cut|help|work|lead|make|protect|shorten|stop|keep)s)\b",
    re.I,
)
_LINK = re.compile(r"\b(?:associat|correlat|link|relat(?:ed|ion)|predict|tied)\w*", re.I)
_CAUSE = re.compile(
    r"\b(?:caus(?:es?|ed)|leads? to|led to|results? in|makes?|(?:protect|prevent|lower|cut)s?"
    r"|(?:reduc|increas|rais|improv)es?)\b",
    re.I,
)
_LABORATORY = re.compile(
    r"\b(?:mice|mouse|murine|rats?|rodents?|rabbits?|pigs?|monkeys?|macaques?|zebrafish|animals?"
    r"|in vitro|cell (?:lines?|cultures?)|cultured(?: \w+){0,2} cells|preclinical|laboratory dish)\b",
    re.I,
)
_PEOPLE = re.compile(
    r"\b(?:people|humans?|patients?|participants?|volunteers?|adults?|(?:wo)?men|child(?:ren)?"
    r"|you|your)\b",
    re.I,
)


def overstatements(sentence: Sentence) -> Iterator[Flag]:
    if sentence.subject != "study":
        return
    yield from _laboratory_as_people(sentence)
    for clause in sentence.clauses:
        if matches := sentence.counterparts(clause):
            reason = _surer(sentence, clause, matches) or _less_sure(clause, matches)
            if reason := reason or _link_as_cause(sentence, clause, matches):
                yield sentence.flag("overstated", reason, matches[0].statement)
    if (
        (emphatic := EMPHATIC.search(sentence.claim))
        and not any(
            EMPHATIC.search(each.plain) or "high-certainty" in each.text.lower()
            for each in sentence.nearest
        )
        and all(each.certainty == Certainty.SURE for each in sentence.clauses)
    ):
        yield sentence.flag("overstated", f"\u201c{emphatic[0]}\u201d is surer than the source.")


def _surer(sentence: Sentence, clause: Clause, matches: Sequence[Match]) -> str | None:
    if not clause.is_finding or clause.grade or _NO_FINDING.search(clause.plain):
        return None
    if not (matches := [each for each in matches if not _OF_BIAS.search(each.clause.plain)]):
        return None
    # "It may help, but we are unsure" is as doubtful as its doubt.
    if any(each.certainty == Certainty.UNCERTAIN and not each.topic for each in sentence.clauses):
        return None
    # "Pain fell" reports what happened, whatever its grade. "It reduces pain" is a general claim.
    is_report = bool(_PAST.search(clause.plain)) and not _PRESENT.search(clause.plain)
    allowed = [_allowed(match.clause, is_report) for match in matches]
    if clause.certainty <= max(level for level, _ in allowed):
        return None
    return f"This is surer than the source, which says \u201c{allowed[0][1]}\u201d."


def _allowed(clause: Clause, is_report: bool) -> tuple[Certainty, str]:
    """Return the most certainty that a source's clause bears, and the words that limit it."""
    if is_report and clause.hedge.startswith("suggest"):
        return Certainty.SURE, ""
    grade = clause.grade or (Certainty.UNCERTAIN, "")
    if clause.hedge or not clause.grade or is_report or _PRESENT.search(clause.plain):
        return max((clause.certainty, clause.hedge), grade)
    return max(grade[0], Certainty.MAY), grade[1]


def _less_sure(clause: Clause, matches: Sequence[Match]) -> str | None:
    """Give a reason if a claim is two rungs or more below a finding that the source has graded."""
    grades = [m.clause.grade for m in matches if m.clause.grade]
    levels = [*(level for level, _ in grades), *(m.clause.certainty for m in matches)]
    if grades and clause.is_finding and not clause.grade and min(levels) - clause.certainty >= 2:
        return f"This is less sure than the source, which says \u201c{grades[0][1]}\u201d."
    return None


def _link_as_cause(sentence: Sentence, clause: Clause, matches: Sequence[Match]) -> str | None:
    links = [_LINK.search(match.clause.plain) for match in matches]
    cause = _CAUSE.search(clause.plain)
    # A randomised trial shows a cause, though its authors may write "was associated with".
    if not (cause and links[0] and all(links)) or clause.hedge or sentence.index.is_randomised:
        return None
    if _LINK.search(sentence.claim):
        return None
    return f"The source has only a link (\u201c{links[0][0]}\u201d), and this gives a cause."


def _laboratory_as_people(sentence: Sentence) -> Iterator[Flag]:
    if not (people := _PEOPLE.search(sentence.claim)) or _LABORATORY.search(sentence.claim):
        return
    if not sentence.nearest or all(each.hedge for each in sentence.clauses):
        return
    closest = sentence.nearest[0]
    done = [each for each in sentence.index.statements if each.role in ("methods", "results")]
    for scope in ([closest], done):
        subjects = next(filter(None, (_LABORATORY.search(each.plain) for each in scope)), None)
        if subjects and not any(_PEOPLE.search(each.plain) for each in [*scope, closest]):
            reason = (
                f"The source has \u201c{subjects[0]}\u201d, and this says \u201c{people[0]}\u201d."
            )
            yield sentence.flag("overstated", reason)
