"""How many flags a summary gets, as an evaluation averages them."""

from collections import Counter
from typing import get_args

from lsum_core.checks.checker import Checker, Comparison
from lsum_core.checks.numbers import Verdict
from lsum_core.checks.source import ParsedSource


class FlagCounter:
    """Counts the flags of summaries of one source, with lsum's own glossary and no entailment."""

    def __init__(self, source: str) -> None:
        self._source, self._checker = ParsedSource(source), Checker()

    def count(self, summary: str) -> dict[str, float]:
        compared = Comparison(self._source, summary)
        verdicts = Counter(finding.verdict for finding in compared.numbers)
        kinds = Counter(flag.kind for flag in self._checker.flags(compared))
        return {
            **{f"{verdict}_numbers": verdicts[verdict] for verdict in get_args(Verdict)},
            "unsupported_sentences": kinds["unsupported"],
            "jargon": kinds["jargon"],
            "flags": kinds.total(),
        }
