"""The check's findings on one summary, as figures that an evaluation can average."""

from collections import Counter
from typing import get_args

from lsum_core.checks.checker import Checker
from lsum_core.checks.flags import UNTRUTHS
from lsum_core.checks.numbers.judge import Verdict
from lsum_core.checks.source import ParsedSource
from lsum_core.metrics.degeneracy import is_degenerate


def truth_measures(checker: Checker, source: ParsedSource, summary: str) -> dict[str, float]:
    """Return the summary's measures of truth. Saying nothing must never score well on them."""
    result = checker.check(source, summary)
    kinds = Counter(flag.kind for flag in result.flags)
    if is_degenerate(summary):  # Its few flags would flatter it, so they are not counted.
        return {"support": 0, "unflagged": 0, "omissions": kinds["omission"]}
    claims = [each.verdict for each in result.evidence if each.verdict != "no claim"]
    numbers = Counter(finding.verdict for finding in source.numbers.judge(summary))
    return {
        "support": claims.count("supported") / max(1, len(claims)),
        "unflagged": int(bool(claims) and UNTRUTHS.isdisjoint(kinds)),
        "omissions": kinds["omission"],
        **{f"{verdict}_numbers": numbers[verdict] for verdict in get_args(Verdict)},
        "unsupported_sentences": kinds["unsupported"],
        "jargon": kinds["jargon"],
        "flags": kinds.total(),
    }
