"""A summary's sentences: which of them claim something, and what the source has on each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from lsum_core.checks.evidence.clauses import Clause, clauses, comparators
from lsum_core.checks.evidence.index import Match, SourceIndex
from lsum_core.checks.evidence.statements import Statement
from lsum_core.checks.evidence.terms import weights
from lsum_core.checks.flags import Flag, Kind
from lsum_core.checks.numbers.judge import Finding
from lsum_core.checks.words import WORD, unify_marks
from lsum_core.text.abbreviations import Abbreviations
from lsum_core.text.brackets import ASIDE, without_statistics
from lsum_core.text.headings import role_of
from lsum_core.text.prose import prose_spans
from lsum_core.text.sentences import ENDED
from lsum_core.text.span import Span

# A "label" is a title, a heading or a question. "General" is background, or a term's explanation.
Subject = Literal["label", "general", "study"]

LONGEST_TITLE = 30  # words
CARRIED_OVER = 0.4  # A sentence that opens with "it" or "this" has the last one's terms at this.
MOST_SHOWN = 3  # sentences of evidence
LEAST_GAIN = 0.12  # Each one that is shown after the first adds this share of the terms' weight.
NEARLY = 0.8  # A clause of the source that scores this share of the best may be the one meant.
RESTATED = 0.7  # A claim with this share of its words in one sentence may restate that sentence.
NEARLY_ALL = 0.9  # One with this share is that sentence, give or take a word.
SAME_TOPIC = 0.5  # A clause that shares less of a claim's topic is about something else.

BULLET = re.compile(r"(?:[-•·▪◦]|\*(?= )|\(?\d\d?[.)])\s*")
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
# "It is a safe treatment" has the form of a definition, and is a finding.
_VERDICT = re.compile(
    r"\b(?:safe(?:ly)?|effective|accurate|reliable|better|best|cures?|will|do(?:es)? not|proven"
    r"|(?:no|few) (?:side|unwanted) effects)\b"
)
# An aside with a number, a verdict or one of these openings adds to the claim. It explains no term.
_ADDS = re.compile(
    r"\d|^(?:and|but|(?:al)?though|except|especially|even|not|only|it|they|we|this|for|among|than"
    r"|in(?! which| other)|with(?! no known)|which(?! is| are| means))\b"
    r"|^(?!how|whether)(?:.* )?(?:(?<!not )safe|harmless|(?:in)?effective|proven|cures|a cure for"
    r"|(?:better|worse) than|(?:no|few|without) (?:side|unwanted) effects)\b"
)
# A line with no full stop is a claim after all if it has these words, and asks nothing.
_EFFECT = (
    r"(?:reduc|increas|improv|caus|reliev|rais|cur)e[sd]|(?:lower|prevent|help)(?:s|ed)|works|beats"
    r"|protects|clears|stops|boosts|kills|eases|heals|shortens|worsens"
    r"|(?:safe|harmless|(?:in)?effective) (?:for|in|against)"
    r"|may|might|probably|will|than|(?:more|less) (?:common|likely|often)"
)
_STATES = re.compile(
    rf"^(?!wh|how)(?:no\b|.*\b(?:we|was|were|had|did|does|is|are|{_EFFECT})\b)", re.I
)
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
    heading: str  # the summary's own, above it

    def flag(self, kind: Kind, reason: str, *shown: Statement) -> Flag:
        source = [each.span for each in shown or self.evidence]
        return Flag.at(self.span, self.summary, kind, reason, source=source)

    @cached_property
    def claim(self) -> str:
        """The text without the asides that explain a term."""
        return ASIDE.sub(lambda aside: aside[0] if _ADDS.search(aside[1]) else "", self.text)

    @cached_property
    def hypothesis(self) -> str:
        """The claim without its statistics in brackets, whose numbers the rules check."""
        return without_statistics(self.claim)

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
        is_finding = any(each.is_finding for each in self.clauses) and not self.is_explanation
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
        own = _letters(self.text)
        for each in self.nearest:
            # What follows a semicolon stands alone, unless it goes on with a list of doubts.
            parts = [] if re.search(r"\b(?:whether|if)\b|:", each.plain) else each.plain.split("; ")
            forms = (each.plain, each.abbreviations.spelt_out(each.text), *parts)
            if any(own == _letters(self.abbreviations.spelt_out(form)) for form in forms):
                return True
        return False

    @cached_property
    def subject(self) -> Subject:
        """What it is about, which decides how strictly it is judged. A label is not judged."""
        if self.is_label or not self.terms:
            return "label"
        if _OF_THE_STUDY.search(self.claim) or any(each.hedge for each in self.clauses):
            return "study"
        if _VERDICT.search(self.claim):
            return "study"
        closest = self.nearest[0] if self.nearest else None
        # "It is a remedy that shortens coughs" has a finding in the form of a definition.
        effects = (each for each in self.clauses if each.directions or "caused by" in each.plain)
        if self.is_explanation and any(self._restates_a_finding(each) for each in effects):
            return "study"
        if self.is_explanation or (closest and _is_background(closest)):
            return "general"
        is_from_the_source = closest and closest.share_of(self.terms) >= SAME_TOPIC
        # "Stretching makes people taller" gives an effect to what was studied.
        is_on_the_aim = any(each.share_of(self.terms) for each in self.index.aim)
        has_an_effect = any(c.directions or (c.is_finding and is_on_the_aim) for c in self.clauses)
        return "study" if is_from_the_source or has_an_effect or self.numbers else "general"

    @cached_property
    def is_explanation(self) -> bool:
        return bool(_EXPLAINS.search(self.text)) and not _VERDICT.search(self.claim)

    def _restates_a_finding(self, clause: Clause) -> bool:
        matches = self.index.matches(clause.topic, self.nearest)[:1]
        return any(
            m.statement.is_report and m.clause.directions and m.score > SAME_TOPIC for m in matches
        )

    def restates(self, topic: Mapping[str, float], statement: Statement) -> bool:
        """Return whether words of its own are so like a sentence that they can mean no other.

        If they are not, a rule's doubt may come from reading them beside the wrong sentence.
        """
        scope = {term for each in (statement, *self.index.aim) for term in each.terms}
        elsewhere = (term for term in topic if term in self.index and term not in scope)
        return statement.share_of(topic) >= RESTATED and not any(elsewhere)

    def counterparts(self, clause: Clause, least: float = SAME_TOPIC) -> list[Match]:
        """Return the source's findings that one of its clauses may be restating."""
        matches = self.index.matches(clause.topic, self.nearest)
        reported = [each for each in matches if each.is_reported]
        if not reported:
            return []
        if matches[0].statement is reported[0].statement and not matches[0].is_reported:
            return []  # It restates the part of that sentence which is no finding.
        return [each for each in reported if each.score >= max(least, NEARLY * reported[0].score)]


def sentences(summary: str, index: SourceIndex, numbers: Sequence[Finding]) -> list[Sentence]:
    unified, found = unify_marks(summary), list[Sentence]()
    defined = Abbreviations(unified)
    # The 1 of "growth factor 1 (GF1)" is part of a name.
    names = tuple(defined.long_forms.values())
    numbers = [each for each in numbers if not unified.endswith(names, 0, each.quantity.end)]
    spans = [Span(*each) for each in prose_spans(summary)]
    heading = ""
    for span in spans:
        written = span.of(unified)
        bullet = BULLET.match(written) if not written[1:2].isdigit() else None
        text = written[bullet.end() if bullet else 0 :]
        # The line below "Key messages" is a message, however it ends.
        above = found[-1].text.strip("#*_: ").lower() if found else ""
        is_message = above in ("key messages", "key findings") and not comparators(text)
        is_label = _is_label(text, may_be_title=not (bullet or is_message) and span != spans[-1])
        text = defined.spelt_out(index.abbreviations.spelt_out(text))
        own = [each for each in numbers if span.start <= each.quantity.start < span.end]
        own = [] if re.fullmatch(r"[#*]+ ?\d\d?\.", written) else own  # It numbers a heading.
        context = found[-1].terms if found and _LEANS.match(text) else {}
        # A heading holds until the next one, or until the end of the list that it opens.
        if is_label or (not bullet and found and found[-1].span.of(unified)[0] in "-•·"):
            heading = text if is_label else ""
        found.append(Sentence(span, summary, text, is_label, own, context, index, defined, heading))
    return found


def _is_label(line: str, may_be_title: bool) -> bool:
    line = line.strip("#*_ ")
    if line.rstrip("\"')\u201d").endswith("?") or role_of(line) or not WORD.search(line):
        return True
    if line.endswith(":"):  # It leads into a list, and claims something only if it has an effect.
        return not re.search(rf"\b(?:{_EFFECT})\b(?:\W+\w+){{2}}", line)
    is_short = len(line.split()) <= LONGEST_TITLE
    return may_be_title and is_short and not ENDED.search(line) and not _STATES.search(line)


def _is_background(statement: Statement) -> bool:
    if statement.role in (None, "abstract"):  # The source has no headings to say.
        is_finding = any(each.directions for each in statement.clauses)
        return not (is_finding or statement.quantities or _OF_THE_STUDY.search(statement.plain))
    return statement.role == "background"


def _letters(text: str) -> str:
    return re.sub(r"[^\w<>=%-]", "", text.casefold())
