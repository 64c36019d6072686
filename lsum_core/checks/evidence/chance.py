"""Whether a finding's statistics leave room for no effect, which its words alone would hide."""

import re

from lsum_core.checks.evidence.clauses import Clause
from lsum_core.text.brackets import ASIDE

SIGNIFICANCE = 0.05

_NUMBER = r"([-+]?\d*\.?\d+)"
_INTERVAL = re.compile(
    rf"(?:Cr?I|interval)[)\]]? ?[:,=]? ?[(\[]?{_NUMBER}%? ?(?:to|[,;-]) ?{_NUMBER}"
)
_RATIO = re.compile(r"\b(?:a?[ROH]R|IRR)s?\b|(?i:\bratio|relative risk)")
_P_VALUE = re.compile(r"\b[Pp](?:[ -]value)? ?([=>]) ?(\d?\.\d+|NS\b)")
# Such a P value tests something other than the effect.
_OTHER_TEST = re.compile(r"heterogen|interaction|inferiority|\bI ?[2²]|Chi")
_DOUBTS_ITSELF = re.compile(r"certainty|significan|\b(?:[Nn]o|not|[Nn]either|chance)\b")


def may_be_chance(aside: str, clause: Clause) -> bool:
    """Return whether an aside's interval takes in no effect, or its P value is not significant."""
    if not clause.is_finding or "same" in clause.directions or _DOUBTS_ITSELF.search(clause.plain):
        return False
    if interval := _INTERVAL.search(aside):
        return float(interval[1]) < bool(_RATIO.search(aside)) < float(interval[2])
    return not _OTHER_TEST.search(aside) and any(
        value == "NS" or float(value) > SIGNIFICANCE or (sign, float(value)) == (">", SIGNIFICANCE)
        for sign, value in _P_VALUE.findall(aside.replace("≥", ">"))
    )


def is_inconclusive(clause: Clause) -> bool:
    """Return whether only its statistics say that a finding is in doubt."""
    asides = [each[0] for each in ASIDE.finditer(clause.text) if re.search(r"\d|NS", each[0])]
    is_bald = not (clause.hedge or clause.grade)
    return is_bald and bool(asides) and all(may_be_chance(each, clause) for each in asides)
