"""How many flags a summary gets, as an evaluation averages them."""

from collections import Counter
from typing import get_args

from lsum_core.checks.evidence import SourceSentences
from lsum_core.checks.glossary import Glossary
from lsum_core.checks.jargon import jargon
from lsum_core.checks.numbers import ParsedSource, Verdict


class FlagCounter:
    """For several summaries of one source, with lsum's own glossary and no entailment."""

    def __init__(self, source: str) -> None:
        self._source, self._glossary = source, Glossary.load()
        parsed = ParsedSource(source)
        self._numbers, self._sentences = parsed.numbers, SourceSentences(parsed)

    def count(self, summary: str) -> dict[str, float]:
        verdicts = Counter(finding.verdict for finding in self._numbers.judge(summary))
        support = self._sentences.support(summary)
        counts: dict[str, float] = {
            **{f"{verdict}_numbers": verdicts[verdict] for verdict in get_args(Verdict)},
            "unsupported_sentences": sum(s.is_claim and not s.evidence.source for s in support),
            "jargon": len(jargon(summary, self._source, self._glossary)),
        }
        return counts | {"flags": sum(counts.values()) - verdicts["supported"]}
