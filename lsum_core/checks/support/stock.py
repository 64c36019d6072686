"""Stock sentences that chat models write into a summary, whatever its source says."""

import re
from collections.abc import Iterator

from lsum_core.checks.evidence.certainty import Certainty
from lsum_core.checks.evidence.sentences import Doubt, Sentence
from lsum_core.checks.flags import quoted

_LITTLE_CONFIDENCE = re.compile(
    r"\W*(?:(?:Overall|However), )?we (?:have (?:very |only )?(?:little|low|no) confidence"
    r"|are not confident) in the evidence(?:\.|,? because\b)",
    re.I,
)
# "A high-quality trial is needed" grades no evidence.
_WANTED = re.compile(r"\b(?:needed|required|warranted|need for|should)\b")
_HARMS = r"(?:harms?|(?:side|unwanted|harmful|adverse)[- ](?:effect|event|reaction)s?)"
_NO_HARMS = re.compile(
    rf"\b(?:(?:were|was|had|has|have|found|caused?|causes) no|(?:did|does|do) not (?:cause|have)"
    rf"(?: any)?) (?:\w+ )?{_HARMS}"
    rf"|^No (?:\w+ )?{_HARMS} (?:occurred|were (?:seen|found|reported))",
    re.I,
)
_NOT_MEASURED = re.compile(
    r"\b(?:no|none|not|neither)\b.{0,60}?\b(?:measure|assess|evaluat|data|inform|report\w* on)",
    re.I,
)
_WERE_LOOKED_FOR = re.compile(r"\b(?:occur|observ|seen|experienc|differ|increas|rare|mild)", re.I)
_UNASSERTED = re.compile(r"\b(?:whether|if|cannot|can't|not (?:mean|know|show|sure))\b", re.I)


def stock_confidence(sentence: Sentence) -> Iterator[Doubt]:
    """Doubt little confidence in all the evidence, if the source rates most of it higher."""
    # After a finding in the same paragraph, it is about that finding's evidence.
    before = sentence.summary[: sentence.span.start].rpartition("\n")[2]
    if not _LITTLE_CONFIDENCE.match(sentence.claim) or re.search(r"\b(?:may|might)\b", before):
        return
    reports = (s for s in sentence.index.statements if s.is_report and not _WANTED.search(s.plain))
    graded = [(s, c.grade) for s in reports for c in s.clauses if c.grade]
    higher = [(statement, grade) for statement, grade in graded if grade[0] > Certainty.MAY]
    if higher:
        statement, (_, words) = higher[0]
        reason = f"This is said of all the evidence, and the source rates some as {quoted(words)}."
        yield Doubt(
            sentence.flag("contradiction", reason, statement), 2 * len(higher) >= len(graded)
        )


def unmeasured_as_none(sentence: Sentence) -> Iterator[Doubt]:
    """Doubt that there were no harms, if all that the source says is that nobody looked."""
    if not _NO_HARMS.search(sentence.claim) or _UNASSERTED.search(sentence.claim):
        return
    reports = (each for each in sentence.index.statements if each.is_report)
    of_harms = [each for each in reports if re.search(_HARMS, each.plain, re.I)]
    if any(
        _WERE_LOOKED_FOR.search(each.plain) or _NO_HARMS.search(each.plain) for each in of_harms
    ):
        return
    if of_harms and all(_NOT_MEASURED.search(each.plain) for each in of_harms):
        reason = "The source says that harms were not measured, and not that there were none."
        yield Doubt(sentence.flag("overstated", reason, of_harms[0]), True)


STOCK = (stock_confidence, unmeasured_as_none)
