"""All the checks of a summary against its source."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self, get_args

from lsum_core.checks.evidence import SourceSentences
from lsum_core.checks.flags import CheckResult, Flag, Grades, Kind
from lsum_core.checks.glossary import Glossary
from lsum_core.checks.jargon import jargon
from lsum_core.checks.numbers import ParsedSource
from lsum_core.checks.settings import CheckSettings
from lsum_core.metrics.readability import grades
from lsum_core.settings import DeviceName
from lsum_core.text.span import Span

if TYPE_CHECKING:
    from lsum_core.checks.contradiction import Entailment

UNSUPPORTED = "No sentence of the source says much of this."
GUARDED = "The model would rather have written a number here, which the source does not have."


@dataclass(frozen=True)
class Checker:
    glossary: Glossary = field(default_factory=Glossary.load)
    entailment: "Entailment | None" = None

    @classmethod
    def load(cls, settings: CheckSettings, device: DeviceName = "auto") -> Self:
        glossary = Glossary.load(settings.glossary)
        if settings.entailment is None:
            return cls(glossary)
        from lsum_core.checks.contradiction import Entailment  # and with it PyTorch
        from lsum_core.devices import best_device

        return cls(glossary, Entailment.load(settings.entailment, best_device(device)))

    def check(
        self, parsed: ParsedSource, summary: str, guarded: Sequence[Span] = ()
    ) -> CheckResult:
        """Check a summary. The spans that it returns are of the two texts exactly as given."""
        source, support = parsed.text, SourceSentences(parsed).support(summary)
        claims = [each.evidence for each in support if each.is_claim]
        flags = [
            *_numbers(parsed, summary),
            *(Flag.at(c, summary, "unsupported", UNSUPPORTED) for c in claims if not c.source),
            *(Flag.at(span, summary, "guarded", GUARDED) for span in guarded),
            *jargon(summary, source, self.glossary),
        ]
        if self.entailment:
            flags += self.entailment.flags(summary, source, [c for c in claims if c.source])
        flags.sort(key=lambda flag: (flag.start, get_args(Kind).index(flag.kind)))
        evidence = [each.evidence for each in support]
        return CheckResult(flags, evidence, Grades(grades(source), grades(summary)))


def _numbers(source: ParsedSource, summary: str) -> Iterator[Flag]:
    for finding in source.numbers.judge(summary):
        if finding.verdict != "supported":
            yield Flag.at(finding.quantity, summary, "number", finding.reason)
