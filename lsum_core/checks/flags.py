"""The results of the checks. Every span is of the summary, unless it says otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Self, get_args

from lsum_core.text.span import Span

# A flag of one of these kinds says that its sentence may be untrue.
Untruth = Literal["broken", "contradiction", "number", "overstated", "unsupported"]
# The gravest is first. `lsum_serve/legend.py` describes each kind for the page and the API.
Kind = Literal[Untruth, "omission", "guarded", "jargon"]
UNTRUTHS = frozenset(get_args(Untruth))

# A title, a question or the explanation of a term makes no claim about the study.
Verdict = Literal["supported", "flagged", "no claim"]


@dataclass(frozen=True)
class Flag(Span):
    """Something to verify. An omission has an empty span, at the summary's end."""

    kind: Kind
    text: str
    reason: str
    alternative: str | None = None  # plainer words, for jargon
    source: list[Span] = field(default_factory=list)  # the source's sentences that show the fault

    @classmethod
    def at(
        cls,
        span: Span,
        summary: str,
        kind: Kind,
        reason: str,
        alternative: str | None = None,
        source: Sequence[Span] = (),
    ) -> Self:
        return cls(span.start, span.end, kind, span.of(summary), reason, alternative, list(source))


@dataclass(frozen=True)
class Evidence(Span):
    """A sentence of the summary, and the source's sentences nearest to it, the closest first."""

    source: list[Span]
    verdict: Verdict = "supported"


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
    not_checked: list[str] = field(default_factory=list)  # what no check looked for, as sentences


def quoted(words: str) -> str:
    """Return words as a flag's reason quotes them."""
    return f"\u201c{words}\u201d"
