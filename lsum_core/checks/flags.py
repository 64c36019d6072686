"""The results of the checks. Every span is of the summary, unless it says otherwise."""

from dataclasses import dataclass
from typing import Literal, Self

from lsum_core.text.span import Span

Kind = Literal["number", "contradiction", "unsupported", "guarded", "jargon"]  # gravest first


@dataclass(frozen=True)
class Flag(Span):
    kind: Kind
    text: str
    reason: str
    alternative: str | None = None  # plainer words, for jargon

    @classmethod
    def at(
        cls, span: Span, summary: str, kind: Kind, reason: str, alternative: str | None = None
    ) -> Self:
        return cls(span.start, span.end, kind, span.of(summary), reason, alternative)


@dataclass(frozen=True)
class Evidence(Span):
    """A sentence of the summary, and the source's sentences that it draws on, the closest first."""

    source: list[Span]


@dataclass(frozen=True)
class Grades:
    """Reading grades by name. A text with no words has none."""

    source: dict[str, float]
    summary: dict[str, float]


@dataclass(frozen=True)
class CheckResult:
    """A summary's flags, evidence and grades. One with no flag can still be wrong."""

    flags: list[Flag]
    evidence: list[Evidence]
    grades: Grades
