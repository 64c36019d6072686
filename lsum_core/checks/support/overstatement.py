"""Sentences that are surer than their source, or much less sure. Entailment misses these."""

import re
from collections.abc import Iterator, Sequence

from lsum_core.checks.evidence.certainty import EMPHATIC, Certainty
from lsum_core.checks.evidence.chance import is_inconclusive
from lsum_core.checks.evidence.clauses import Clause
from lsum_core.checks.evidence.index import Match
from lsum_core.checks.evidence.sentences import NEARLY_ALL, Doubt, Sentence
from lsum_core.checks.evidence.statements import Statement
from lsum_core.checks.evidence.terms import terms, weights
from lsum_core.checks.flags import quoted

RELATED = 0.25  # A finding of the source with this share of a claim's topic can raise a doubt.

_UNASSERTED = re.compile(r"\b(?:not?|cannot|\w+n't|never|whether|if|needs?|needed|until)\b", re.I)
_MODAL = re.compile(r"\b(?:may|might|probably|possibly)\b")
_OTHER_HEDGE = re.compile(
    r"\b(?:can|could|likely|seem|appear|suggest|perhaps|possib|un[cs]|know)\w*"
)
_ADMITS_CHANCE = re.compile(r"chance|significan|trend|tended|\b(?:no|not|CI)\b|\b[Pp] ?[=>≥]")
_OF_BIAS = re.compile(r"\b(?:bias|blinded)\b")
_PAST = re.compile(r"\b(?:was|were|had|did|fell|rose|found|led|made|got|(?!need)\w{3,}ed)\b", re.I)
_PRESENT = re.compile(
    r"\b(?:is|are|has|have|does|do|will|(?:produc|reduc|increas|improv|decreas|rais|eas|caus)es"
    r"|(?:relieve|lower|prevent|cut|help|work|lead|make|protect|shorten|stop|keep|save)s)\b",
    re.I,
)
_LINK = re.compile(r"\b(?:associat|correlat|link|relat(?:ed|ion)|predict|tied)\w*", re.I)
_CAUSE = re.compile(
    r"\b(?:(?:caus|reduc|increas|rais|improv)e[sd]?|(?:protect|prevent|lower)(?:s|ed)|cuts?|makes?"
    r"|leads? to|led to|result(?:s|ed)? in|because of|due to)\b",
    re.I,
)
_OBSERVED = re.compile(
    r"\b(?:cohort|case-control|cross-sectional|observational|retrospective|we followed)\b", re.I
)
_LABORATORY = re.compile(
    r"\b(?:mice|mouse|murine|rats?|rodents?|rabbits?|pigs?|monkeys?|macaques?|zebrafish|animals?"
    r"|in vitro(?! fertili)|cell (?:lines?|cultures?)|cultured(?: \w+){0,2} cells|preclinical)\b",
    re.I,
)
_PEOPLE = re.compile(
    r"\b(?:people|humans?|patients?|participants?|volunteers?|adults?|(?:wo)?men|child(?:ren)?"
    r"|you|your)\b",
    re.I,
)


def other_certainty(sentence: Sentence) -> Iterator[Doubt]:
    """Doubt a finding that is on another rung than the source's, or makes a link a cause."""
    for clause in sentence.clauses if sentence.subject == "study" else ():
        if clause.asserts and (matches := sentence.counterparts(clause, RELATED)):
            reason = _surer(sentence, clause, matches) or _less_sure(clause, matches)
            if reason := reason or _link_as_cause(sentence, clause, matches):
                closest = matches[0].statement
                is_clear = sentence.restates(clause.topic, closest)
                is_clear = is_clear and not _hedges_another_part(sentence, matches[0].clause)
                yield Doubt(sentence.flag("overstated", reason, closest), is_clear)


def _hedges_another_part(sentence: Sentence, source: Clause) -> bool:
    """Return whether "seems" or the like goes with words that the sentence does not have."""
    if not source.hedge.startswith(("appear", "seem", "suggest")):
        return False
    hedged = next(terms(source.plain.partition(source.hedge)[2]), None)
    return hedged is not None and hedged.key not in sentence.terms


def dropped_hedge(sentence: Sentence) -> Iterator[Doubt]:
    """Doubt a sentence that has a source sentence's words, and lacks one of its "may"s."""
    # "We are very uncertain whether it helps" needs no "may".
    if any(each.certainty == Certainty.UNCERTAIN and each.topic for each in sentence.clauses):
        return
    words = weights(sentence.hypothesis)
    for statement in sentence.nearest[:1]:
        hedged = (
            (m[0], next(terms(statement.plain[m.end() :]), None))
            for m in _MODAL.finditer(statement.plain)
        )
        needed = [hedge for hedge, term in hedged if term and term.key in words]
        others = (
            each for each in _OTHER_HEDGE.findall(sentence.claim) if each not in statement.plain
        )
        is_dropped = len(_MODAL.findall(sentence.claim)) < len(needed) and not any(others)
        if is_dropped and statement.is_report and statement.share_of(words) >= NEARLY_ALL:
            reason = f"This is surer than the source, which says {quoted(needed[-1])}."
            yield Doubt(sentence.flag("overstated", reason, statement), True)


def chance_as_effect(sentence: Sentence) -> Iterator[Doubt]:
    """Doubt a bald finding whose interval or P value, in the source, allows for no effect."""
    if _ADMITS_CHANCE.search(sentence.text) or any(c.hedge or c.grade for c in sentence.clauses):
        return
    for clause in sentence.clauses:
        is_effect = clause.asserts and clause.directions and "same" not in clause.directions
        matches = sentence.counterparts(clause) if is_effect else []
        if matches and all(is_inconclusive(each.clause) for each in matches):
            closest = matches[0].statement
            reason = "The source's statistics show that this could be due to chance."
            flag = sentence.flag("overstated", reason, closest)
            yield Doubt(flag, sentence.restates(clause.topic, closest))


def emphasis(sentence: Sentence) -> Iterator[Doubt]:
    """Doubt a word such as "proven", unless the source is as emphatic or its evidence is strong."""
    emphatic = EMPHATIC.search(sentence.claim)
    if not emphatic or sentence.subject != "study" or any(each.hedge for each in sentence.clauses):
        return
    if _UNASSERTED.search(sentence.claim[: emphatic.start()]):
        return
    grades = (clause.grade for each in sentence.evidence for clause in each.clauses)
    is_strong = any(grade and grade[0] == Certainty.SURE for grade in grades)
    if not is_strong and not any(EMPHATIC.search(each.plain) for each in sentence.nearest):
        reason = f"The source is not sure enough for {quoted(emphatic[0])}."
        yield Doubt(sentence.flag("overstated", reason), True)


def _surer(sentence: Sentence, clause: Clause, matches: Sequence[Match]) -> str | None:
    if clause.grade or re.search(r"\b(?:whether(?! or not)|if(?! they))\b", clause.plain):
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
    return f"This is surer than the source, which says {quoted(allowed[0][1])}."


def _allowed(clause: Clause, is_report: bool) -> tuple[Certainty, str]:
    """Return the most certainty that a source's clause bears, and the words that limit it."""
    if is_report and clause.hedge.startswith("suggest"):
        return Certainty.SURE, ""
    grade = clause.grade or (Certainty.UNCERTAIN, "")
    if clause.hedge or not clause.grade or is_report or _PRESENT.search(clause.plain):
        return grade if grade[0] > clause.certainty else (clause.certainty, clause.hedge)
    return max(grade[0], Certainty.MAY), grade[1]


def _less_sure(clause: Clause, matches: Sequence[Match]) -> str | None:
    """Give a reason if a claim is two rungs or more below a finding that the source has graded."""
    grades = [m.clause.grade for m in matches if m.clause.grade]
    levels = [*(level for level, _ in grades), *(m.clause.certainty for m in matches)]
    if grades and not clause.grade and min(levels) - clause.certainty >= 2:
        return f"This is less sure than the source, which says {quoted(grades[0][1])}."
    return None


def _link_as_cause(sentence: Sentence, clause: Clause, matches: Sequence[Match]) -> str | None:
    links = [_LINK.search(match.clause.plain) for match in matches]
    cause = _CAUSE.search(clause.plain)
    # A randomised trial shows a cause, though its authors may write "was associated with".
    if not (cause and links[0] and all(links)) or clause.hedge or sentence.index.is_randomised:
        return None
    if _LINK.search(sentence.claim) or _UNASSERTED.search(clause.plain[: cause.start()]):
        return None
    return f"The source has only a link ({quoted(links[0][0])}), and this gives a cause."


def observation_as_trial(sentence: Sentence) -> Iterator[Doubt]:
    """Doubt that people were treated at random in a study that only observed them."""
    at_random = re.search(r"\brandom\w*", sentence.claim, re.I)
    if at_random and not sentence.index.is_randomised and not _UNASSERTED.search(sentence.claim):
        for statement in sentence.index.statements:
            if design := _OBSERVED.search(statement.text):
                reason = f"The source says {quoted(design[0])}, and never {quoted(at_random[0])}."
                yield Doubt(sentence.flag("overstated", reason, statement), True)
                return


def _is_what_was_done(statement: Statement) -> bool:
    if statement.role in (None, "abstract"):
        return bool(re.search(r"\b(?:[Ww]e|were|was)\b", statement.text))
    return statement.role in ("methods", "results")


def laboratory_as_people(sentence: Sentence) -> Iterator[Doubt]:
    """Doubt a claim about people whose evidence, or whole study, has only animals or cells."""
    people = _PEOPLE.search(sentence.claim)
    if not people or _LABORATORY.search(sentence.claim) or sentence.subject != "study":
        return
    # "It has not been tested in people" and "It could help people" claim nothing of them.
    if _UNASSERTED.search(sentence.claim) or all(each.hedge for each in sentence.clauses):
        return
    closest = sentence.nearest[:1]
    done = [each for each in sentence.index.statements if _is_what_was_done(each)]
    for scope in (closest, done + closest):
        subjects = next(filter(None, (_LABORATORY.search(each.plain) for each in scope)), None)
        if subjects and not any(_PEOPLE.search(each.plain) for each in scope):
            reason = f"The source found this in {quoted(subjects[0])}, not in {quoted(people[0])}."
            is_asserted = any(each.directions for each in sentence.clauses)
            yield Doubt(sentence.flag("overstated", reason), is_asserted)
