"""Which of the check's flags a repair may act on.

The check flags about one in six of a good draft's claims, mostly for plain words that the source
lacks. So a flag is sure only if a rule is decisive, and nothing else speaks against it.
"""

import re

from lsum_core.checks.checker import Judged
from lsum_core.checks.evidence.certainty import Certainty
from lsum_core.checks.evidence.sentences import Sentence
from lsum_core.checks.flags import Flag
from lsum_core.checks.support.judge import Verifier
from lsum_core.checks.support.premise import premise
from lsum_core.checks.support.stock import STOCK
from lsum_core.text.sentences import STATED

LEAST_CONTRADICTION = 0.9

_OF_THE_SEARCH = re.compile(r"up[- ]to[- ]date|\bcurrent\b|\bsearch", re.I)


def sure_fault(judged: Judged, verifier: Verifier | None) -> Flag | None:
    """Return a fault of the sentence that is seldom a false alarm, if it has one."""
    sentence = judged.sentence
    # Without its lead-in, such as "We do not know whether:", a list would turn into claims.
    if not judged.faults or sentence.text.rstrip("*_").endswith(":"):
        return None
    stock = (doubt.flag for rule in STOCK for doubt in rule(sentence) if doubt.is_decisive)
    if judged.faults[0].kind == "broken" or has_invented_date(sentence):
        return judged.faults[0]
    if flag := next(stock, None):
        return flag
    # A list's item may only name an outcome, and "we do not know" can hardly be too strong.
    is_doubtful = any(each.certainty == Certainty.UNCERTAIN for each in sentence.clauses)
    if is_doubtful or sentence.subject != "study" or not STATED.search(sentence.text):
        return None
    fault = judged.faults[-1] if judged.is_decisive else judged.faults[0]
    if judged.is_decisive and fault.kind == "overstated":  # An entailment model reads past hedges.
        # "We are confident" may rest on a grade in another sentence than the nearest.
        return None if sentence.is_explanation or "confiden" in sentence.claim else fault
    if verifier is None or not (judged.is_decisive or fault.kind == "number"):
        return fault if judged.is_decisive else None
    # A number that the source lacks may be a true sum, or be from the rest of the paper.
    contradiction = verifier(premise(sentence), sentence.hypothesis).contradiction
    return fault if contradiction >= LEAST_CONTRADICTION else None


def has_invented_date(sentence: Sentence) -> bool:
    """Return whether it dates the search to a year, or a month of one, that the source lacks."""
    dates = re.findall(r"\b(?:[A-Z][a-z]{2,8} )?(?:19|20)\d\d\b", sentence.text)
    source = " ".join(each.text for each in sentence.index.statements)
    is_flagged = any(n.quantity.date and n.verdict != "supported" for n in sentence.numbers)
    is_new = any(date not in source for date in dates)
    return is_flagged and is_new and bool(_OF_THE_SEARCH.search(sentence.text))
