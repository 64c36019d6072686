"""A summary's sentences: which of them claim something, and what the source has on each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from lsum_core.checks.clauses import Clause, clauses
from lsum_core.checks.evidence import Match, SourceIndex
from lsum_core.checks.flags import Flag, Kind
from lsum_core.checks.numbers import Finding
from lsum_core.checks.statements import Statement
from lsum_core.checks.terms import weights
from lsum_core.checks.words import unify_marks
from lsum_core.text.abbreviations import Abbreviations
from lsum_core.text.brackets import ASIDE
from lsum_core.text.headings import role_of
from lsum_core.text.prose import prose_spans
from lsum_core.text.sentences import ENDED
from lsum_core.text.span import Span

# A "label" is a title, a heading or a question. "General" is background, or a term's explanation.
Subject = Literal["label", "general", "study"]

FINDINGS = ("results", "discussion", "conclusion")
LONGEST_TITLE = 30  # words
CARRIED_OVER = 0.4  # A sentence that opens with "it" or "this" has the last one's terms at this.
MOST_SHOWN = 3  # sentences of evidence
LEAST_GAIN = 0.12  # Each one that is shown after the first adds this share of the terms' weight.
NEARLY = 0.8  # A clause of the source that scores this share of the best may be the one meant.
RESTATED = 0.7  # With this share of a claim's words in one sentence, a rule is sure what it means.
SAME_TOPIC = 0.5  # A clause that shares less of a claim's topic is about something else.

_BULLET = re.compile(r"(?:[-•*·▪◦]|\(?\d\d?[.)])\s*")
_OF_THE_STUDY = re.compile(
    r"\b(?:we|our|stud(?:y|ies)|trials?|reviews?|research(?:ers)?|authors|evidence|results"
    r"|findings?|found|participants|compared|placebo|dummy|probably|was|were|had|did|said)\b",
    re.I,
)
_EXPLAINS = re.compile(
    r"^(?:[^\s,]+,? ){1,8}(?:(?:is|are) (?:an?|when|where|the (?:name|term|word)|one of|used)\b"
    r"|means?\b|refers? to\b|involves?\b|includes?\b|(?:happens|occurs) when\b)"
    r"|\b(?:is|are) (?:also )?(?:called|known as)\b",
    re.I,
)
_PRAISE = re.compile(r"\b(?:safe|effective|accurate|reliable|useful|better|best|good|cure|than)\b")
_LEANS = re.compile(r"(?:it|they|this|these|that|those|both|however|but|also)\b", re.I)


class Doubt(NamedTuple):
    """What a rule holds against a sentence."""

    flag: Flag
    is_decisive: bool  # If not, it only makes the entailment model's test stricter.


@dataclass(frozen=True)
class Sentence:
    """A sentence of a summary, beside its source."""

    span: Span
    summary: str
    text: str  # in full words, with no bullet
    is_label: bool
    numbers: Sequence[Finding]
    context: dict[str, int]  # the terms of the sentence that it leans on
    index: SourceIndex
    abbreviations: Abbreviations  # those that the summary defines

    def flag(self, kind: Kind, reason: str, *shown: Statement) -> Flag:
        source = [each.span for each in shown or self.evidence]
        return Flag.at(self.span, self.summary, kind, reason, source=source)

    @cached_property
    def claim(self) -> str:
        """The text without the asides that explain a term."""
        return ASIDE.sub(lambda aside: aside[0] * bool(re.search(r"\d", aside[0])), self.text)

    @cached_property
    def terms(self) -> dict[str, int]:
        return weights(self.claim)

    @cached_property
    def clauses(self) -> list[Clause]:
        return list(clauses(self.claim))

    @cached_property
    def nearest(self) -> list[Statement]:
        """The source's sentences that bear most on it, the closest first."""
        carried = {term: CARRIED_OVER * weight for term, weight in self.context.items()}
        is_finding = any(each.is_finding for each in self.clauses) and not _EXPLAINS.search(
            self.text
        )
        return self.index.nearest(carried | self.terms, is_finding)

    @cached_property
    def evidence(self) -> list[Statement]:
        """The few of the nearest sentences that a reader needs."""
        left, shown = dict(self.terms), list[Statement]()
        for statement in self.nearest:
            gain = sum(left.get(term, 0) for term in statement.terms)
            if not shown or gain >= LEAST_GAIN * sum(self.terms.values()) > 0:
                shown.append(statement)
                left = {term: w for term, w in left.items() if term not in statement.terms}
        return shown[:MOST_SHOWN]

    @cached_property
    def is_copy(self) -> bool:
        """Whether it has the very words of a sentence of the source, less its statistics."""
        forms = ((each.plain, each.abbreviations.spelt_out(each.text)) for each in self.nearest)
        return any(_letters(self.text) == _letters(form) for pair in forms for form in pair)

    @cached_property
    def subject(self) -> Subject:
        if self.is_label or not self.terms:
            return "label"
        is_hedged_finding = any(each.hedge and each.is_finding for each in self.clauses)
        if _OF_THE_STUDY.search(self.claim) or is_hedged_finding:
            return "study"
        explains = _EXPLAINS.search(self.text)
        # "It is a safe and effective treatment" has the form of a definition, and is a finding.
        if explains and not _PRAISE.search(self.claim):
            return "general"
        closest = self.index.nearest(self.terms, is_finding=False)[:1]
        is_background = any(map(_is_background, closest))
        return "general" if is_background else "study"

    def counterparts(self, clause: Clause) -> list[Match]:
        """Return the source's findings that one of its clauses may be restating."""
        matches = [m for m in self.index.matches(clause.topic, self.nearest) if m.is_reported]
        least = max(SAME_TOPIC, NEARLY * matches[0].score) if matches else 0
        return [match for match in matches if match.score >= least]


def sentences(summary: str, index: SourceIndex, numbers: Sequence[Finding]) -> Iterator[Sentence]:
    unified, last = unify_marks(summary), dict[str, int]()
    abbreviations = Abbreviations(unified)
    spans = [Span(*each) for each in prose_spans(summary)]
    for span in spans:
        written = span.of(unified)
        bullet = _BULLET.match(written) if not written[1:2].isdigit() else None
        text = index.abbreviations.spelt_out(written[bullet.end() if bullet else 0 :])
        text = abbreviations.spelt_out(text)
        is_title = not bullet and span != spans[-1] and len(text.split()) <= LONGEST_TITLE
        is_label = _is_question(text) or (is_title and not ENDED.search(text)) or role_of(text)
        own = [each for each in numbers if span.start <= each.quantity.start < span.end]
        context = last if _LEANS.match(text) else {}
        yield (
            sentence := Sentence(
                span, summary, text, bool(is_label), own, context, index, abbreviations
            )
        )
        last = sentence.terms


def _is_question(text: str) -> bool:
    return text.rstrip("*_\"')\u201d").endswith(("?", ":"))


def _is_background(statement: Statement) -> bool:
    if statement.role in (None, "abstract"):  # The source has no headings to say.
        is_finding = any(each.directions for each in statement.clauses)
        return not (is_finding or statement.quantities or _OF_THE_STUDY.search(statement.plain))
    return statement.role == "background"


def _letters(text: str) -> str:
    return re.sub(r"[^\w<>=%-]|(?<!\d)\.", "", text.casefold())
