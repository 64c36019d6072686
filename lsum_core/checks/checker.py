"""All the checks of a summary against its source."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self, get_args

from lsum_core.checks.evidence import is_claim
from lsum_core.checks.flags import UNTRUTHS, CheckResult, Evidence, Flag, Grades, Kind, Verdict
from lsum_core.checks.glossary import Glossary
from lsum_core.checks.jargon import jargon
from lsum_core.checks.settings import CheckSettings
from lsum_core.checks.source import ParsedSource
from lsum_core.metrics.readability import grades
from lsum_core.settings import DeviceName
from lsum_core.text.span import Span

if TYPE_CHECKING:
    from lsum_core.checks.contradiction import Entailment

UNSUPPORTED = "No sentence of the source says much of this."
RULES_ONLY = "No entailment model read the sentences."
GUARDED = "The model would rather have written a number here, which the source does not have."


class Comparison:
    """A summary beside its source, with what several checks need to know of the two."""

    def __init__(self, parsed: ParsedSource, summary: str, guarded: Sequence[Span] = ()) -> None:
        self.source, self.summary, self.guarded = parsed, summary, guarded
        self.numbers, self.evidence = parsed.numbers.judge(summary), parsed.evidence.find(summary)
        self.claims = [each for each in self.evidence if is_claim(each.of(summary))]


@dataclass(frozen=True)
class Checker:
    glossary: Glossary = field(default_factory=Glossary.load)
    entailment: "Entailment | None" = None

    @classmethod
    def load(cls, settings: CheckSettings, device: DeviceName = "auto") -> Self:
        glossary = Glossary.load(settings.glossary)
        if settings.entailment is None:
            return cls(glossary)
        from lsum_core.checks.contradiction import Entailment  # This imports PyTorch.
        from lsum_core.devices import best_device

        return cls(glossary, Entailment.load(settings.entailment, best_device(device)))

    def check(
        self,
        parsed: ParsedSource,
        summary: str,
        guarded: Sequence[Span] = (),
        *,
        stop: Callable[[], bool] = lambda: False,
    ) -> CheckResult:
        """Check a summary. The spans that it returns are of the two texts exactly as given."""
        compared = Comparison(parsed, summary, guarded)
        reading_grades = Grades(grades(parsed.text), grades(summary))
        if any(stop() for _ in compared.evidence):
            raise CancelledError
        flags = self.flags(compared)
        evidence = [
            replace(each, verdict=_verdict(each, flags, each in compared.claims))
            for each in compared.evidence
        ]
        return CheckResult(flags, evidence, reading_grades, [] if self.entailment else [RULES_ONLY])

    def flags(self, compared: Comparison) -> list[Flag]:
        """Run every check. A new one is a line in this list, and a `Kind` if its flags are new."""
        summary, source, claims = compared.summary, compared.source.text, compared.claims
        doubtful = (each for each in compared.numbers if each.verdict != "supported")
        flags = [
            *(Flag.at(each.quantity, summary, "number", each.reason) for each in doubtful),
            *(Flag.at(c, summary, "unsupported", UNSUPPORTED) for c in claims if not c.source),
            *(Flag.at(span, summary, "guarded", GUARDED) for span in compared.guarded),
            *jargon(summary, source, self.glossary),
            *(self.entailment.flags(summary, source, claims) if self.entailment else ()),
        ]
        return sorted(flags, key=lambda flag: (flag.start, get_args(Kind).index(flag.kind)))


def _verdict(sentence: Evidence, flags: Sequence[Flag], is_claim: bool) -> Verdict:
    if any(f.kind in UNTRUTHS and sentence.start <= f.start < sentence.end for f in flags):
        return "flagged"
    return "supported" if is_claim else "no claim"


class NoChecks(Checker):
    """Saves the checks' time where only a summary's text is used, as in validation."""

    def check(self, *_: object, **__: object) -> CheckResult:
        return CheckResult([], [], Grades({}, {}))
