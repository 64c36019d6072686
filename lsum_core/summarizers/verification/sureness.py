"""Which of the check's flags a repair may act on.

The check flags about one in six of a good draft's claims, mostly for plain words that the source
lacks. So a flag is sure only if a rule is decisive, and nothing else speaks against it.
"""

import re

from lsum_core.checks.checker import Judged
from lsum_core.checks.evidence.certainty import Certainty
from lsum_core.checks.evidence.sentences import Sentence
from lsum_core.checks.support.judge import Verifier
from lsum_core.checks.support.premise import premise
from lsum_core.checks.support.stock import STOCK
from lsum_core.text.sentences import STATED

LEAST_CONTRADICTION = 0.9

_OF_THE_SEARCH = re.compile(r"up[- ]to[- ]date|\bcurrent\b|\bsearch", re.I)


def is_sure(judged: Judged, verifier: Verifier | None) -> bool:
    sentence, kinds = judged.sentence, {flag.kind for flag in judged.faults}
    if not kinds:
        return False
    is_stock = any(doubt.is_decisive for rule in STOCK for doubt in rule(sentence))
    if "broken" in kinds or is_stock or has_invented_date(sentence):
        return True
    # A list's item may only name an outcome, and "we do not know" can hardly be too strong.
    is_doubtful = any(each.certainty == Certainty.UNCERTAIN for each in sentence.clauses)
    if is_doubtful or sentence.subject != "study" or not STATED.search(sentence.text):
        return False
    if not (judged.is_decisive or "number" in kinds):
        return False
    if kinds == {"overstated"}:  # An entailment model reads past hedges, so it is not asked.
        # "We are confident" may rest on a grade in another sentence than the nearest.
        return not (sentence.is_explanation or "confiden" in sentence.claim)
    if verifier is None:
        return judged.is_decisive
    # A number that the source lacks may be a true sum, or be from the rest of the paper.
    return verifier(premise(sentence), sentence.hypothesis).contradiction >= LEAST_CONTRADICTION


def has_invented_date(sentence: Sentence) -> bool:
    """Return whether it dates the search to a year, or a month of one, that the source lacks."""
    dates = re.findall(r"\b(?:[A-Z][a-z]{2,8} )?(?:19|20)\d\d\b", sentence.text)
    source = " ".join(each.text for each in sentence.index.statements)
    is_flagged = any(n.quantity.date and n.verdict != "supported" for n in sentence.numbers)
    is_new = any(date not in source for date in dates)
    return is_flagged and is_new and bool(_OF_THE_SEARCH.search(sentence.text))
