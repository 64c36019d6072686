"""What each of a source's sentences tells a lay reader, and which others it cannot do without."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from lsum_core.checks.evidence.clauses import topic_of
from lsum_core.checks.evidence.statements import Statement
from lsum_core.checks.omission import ADVICE, CONCLUDES, WARNING, reports_harm
from lsum_core.checks.source import ParsedSource
from lsum_core.text.headings import without_label

Topic = Literal["problem", "question", "methods", "studies", "finding", "certainty", "conclusion"]

LONGEST_NAME = 5  # words

# A sentence with these words leans on the one before it.
_LEANS = re.compile(
    r"^(?:it|its|they|their|that|those|both|neither|however|but|also|similarly|likewise|besides"
    r"|further(?:more)?|moreover|additionally|in (?:addition|contrast)|by contrast|conversely|yet"
    r"|therefore|thus|hence|consequently|nevertheless|specifically|secondly|of (?:these|them)"
    r"|for (?:example|instance)|instead|on the other hand|another"
    r"|(?:in )?the (?:other|remaining|second|third)|the (?:same|study|studies|trials?))\b"
    r"(?! is (?:\w+ )?(?:uncertain|unclear|likely|possible|important|not known))"
    r"|\b(?:these|such(?! as)|the (?:former|latter)"
    r"|this(?! (?:\w+ )?(?:review|study|update|trial|paper|article)\b))\b",
    re.I,
)
# Such a sentence sets the group or the comparison for those that follow it.
_NARROWS = re.compile(
    r"(?:In|For|Among|With|When|Compared)\b[^,]{3,90},|\w+ (?:stud(?:y|ies)|trials?)\b.*\bcompar"
)
_UPDATE = re.compile(r"This (?:review )?is an update[^,]*$")
_AIM = re.compile(
    r"^To (?!date|our)\w+|\b(?:aim|objective|purpose|goal)\w* (?:of|was|is|to)\b"
    r"|\b(?:we|study|review|article)"
    r" (?:\w+ly )?(?:aim|sought|examin|investigat|evaluat|assess|compar|test|review|describ|stud"
    r"|present|discuss|summari|focus|explor|analy|conduct|perform)",
    re.I,
)
_DONE = re.compile(
    r"\b(?:were|was) (?:\w+ly )?(?:enrolled|recruited|randomi[sz]ed|assigned|included|divided"
    r"|measured|assessed|determined|analy[sz]ed|performed|conducted|collected|used|evaluated"
    r"|studied|examined|reviewed|searched|given|administered)\b"
    r"|\bwe (?:\w+ly )?(?:used|assigned|allocated|randomi[sz]ed|enrolled|recruited"
    r"|gave|followed)\b",
    re.I,
)
# A sentence with these words takes back the finding before it.
_RETRACTS = re.compile(
    r"\b(?:association|effect|difference|benefit|link|relationship|improvement)s? (?:\w+ ){0,3}"
    r"(?:disappeared|vanished|attenuated|lost|no longer|not (?:persist|last|remain|sustained"
    r"|maintained|significant after))\b"
)
_COUNTS = re.compile(
    r"\b(?:includ\w+|identif\w+|found|met|fulfil\w+|involving|eligible)\b(?! studies)", re.I
)
_OF_CERTAINTY = re.compile(
    r"(?:certainty|quality) of (?:the )?(?:\w+ )?evidence|evidence (?:certainty|quality)|downgrad"
    r"|evidence (?:was|is|ranged) (?:\w+ ){0,4}(?:low|moderate|high)|our confidence",
    re.I,
)
# These words define the term before them. "Obesity is a major risk factor" defines nothing.
DEFINES = re.compile(
    r"(?: \([^()]*\))?,? (?:which )?(?:refers? to|(?:is|are) (?:defined as"
    r"|characteri[sz]ed by|marked by)"
    r"|(?:is|are) an? (?!(?:[\w,-]+ ){0,4}(?:cause|risk|problem|concern|burden|issue"
    r"|challenge|option"
    r"|alternative|complication|component|part|factor)s?\b)(?:[\w,-]+ ){1,6}(?:that|in which|where"
    r"|characteri[sz]ed|marked|caused|involving|affecting|of the)\b|involves|occurs when)"
    r"| \((?!th|we |e\.g|i\.e|in|or |and |with|see|up to|from|at |such|all "
    r"|any )[a-z][a-z ,'-]{12,}\)"
)
# Each of the first words needs an earlier sentence with the second.
_INTRODUCED_BY = {
    re.compile(
        r"\b(?:the|this|neither|both|either) (?:study|trial)\b|\b(?:both|the two)"
        r" (?:studies|trials)",
        re.I,
    ): re.compile(r"\b(?:one|two|a|single|[12])(?: [\w-]+){0,3} (?:stud(?:y|ies)|trials?)\b", re.I),
    re.compile(
        r"\b(?:both|either|neither|the two|between(?: the)?) (?:groups?|arms?)\b"
        r"|\bgroup [A-D1-4I]\b",
        re.I,
    ): re.compile(
        r"\b(?:compar(?:ed|ing)|versus|divided|assigned|allocated|randomi[sz]ed (?:in)?to)\b"
    ),
}


@dataclass(eq=False)
class Item:
    """A sentence of the source, with its place in a lay summary."""

    statement: Statement
    topic: Topic
    is_harm: bool
    opens_paragraph: bool
    scope: list["Item"] = field(default_factory=list)  # It would mislead without these.

    @property
    def place(self) -> int:
        return self.statement.span.start

    @property
    def section(self) -> Topic:
        """The topic that it is shown under. A rating of "these outcomes" stays beside them."""
        earlier = [each for each in self.scope if each.place < self.place]
        return earlier[0].section if earlier and self.topic == "certainty" else self.topic

    @property
    def is_aim(self) -> bool:
        return bool(_AIM.search(without_label(self.statement.text)))

    @property
    def is_definition(self) -> bool:
        """Whether it opens by naming something in a few words, and goes on to define that."""
        text = self.statement.plain
        names = list(re.finditer(r"[\w'-]+", text))[:LONGEST_NAME]
        return any(DEFINES.match(text, name.end()) for name in names)

    @property
    def is_advice(self) -> bool:
        return bool(ADVICE.search(self.statement.plain)) and not self.is_warning

    @property
    def is_warning(self) -> bool:
        return bool(WARNING.search(self.statement.plain))


def items(source: ParsedSource) -> list[Item]:
    """Return the sentences that a lay summary may use, in the source's order."""
    found: list[Item] = []
    opening: Item | None = None
    # Some files have a line for each sentence, which then marks no paragraph.
    has_paragraphs = len(source.spans) > source.text.count("\n") + 1
    studied = {term for each in source.index.aim for term in topic_of(each.plain)}
    for statement, topic in _topics(source):
        previous = found[-1] if found and found[-1].statement.role == statement.role else None
        is_listed = statement.text[0] in "-•·" or statement.text.split()[0].islower()
        opens_line = source.text[statement.span.start - 1 : statement.span.start] == "\n"
        opens = not previous or (opens_line and (has_paragraphs or is_listed))
        item = Item(statement, topic, reports_harm(statement, source.index), opens)
        if previous and (is_listed or _leans_on(item, previous, studied)):
            item.scope.append(previous)
        if previous and _is_completed_by(previous, item):
            previous.scope.append(item)
        item.scope += _antecedents(item, found)
        if opens or _NARROWS.match(statement.plain):
            opening = item
        elif opening and topic == opening.topic == "finding":
            item.scope.append(opening)
        found.append(item)
    return found


def _leans_on(item: Item, previous: Item, studied: set[str]) -> bool:
    """Return whether a sentence needs the one before it. `studied` has the terms of the aim."""
    statement = item.statement
    if item.topic == "conclusion" and re.match(r"These (?:results|findings|data)", statement.plain):
        return False  # It leans on all that was found, and says what that means.
    if _LEANS.search(statement.plain[:80]):
        return True
    if item.topic == previous.topic == "finding" and " also " in statement.plain[:60]:
        return True
    if item.topic == previous.topic == "problem":
        return not item.is_definition
    if item.topic != "finding" or (item.is_harm and statement.heading):
        return False
    # A finding that names nothing of what was studied does not say which comparison it is about.
    if not statement.heading and re.match(r"(?:In \w+ \w+,? t|T)here w", statement.plain):
        return True
    return not item.opens_paragraph and studied.isdisjoint(topic_of(statement.plain))


def _antecedents(item: Item, earlier: list[Item]) -> Iterator[Item]:
    """Yield the nearest sentence that says which study or which groups a finding means."""
    text, heading = item.statement.plain, item.statement.heading
    for mention, introduction in _INTRODUCED_BY.items():
        if (
            item.topic == "finding"
            and mention.search(text)
            and not introduction.search(f"{heading} {text}")
        ):
            near = (
                each
                for each in earlier
                if each.topic != "problem" and each.statement.heading in ("", heading)
            )
            yield from [each for each in near if introduction.search(each.statement.plain)][-1:]


def _is_completed_by(item: Item, following: Item) -> bool:
    """Return whether the next sentence is its list, grades its bald finding or takes it back."""
    if item.topic == "finding" and _RETRACTS.search(following.statement.plain):
        return True
    parts = item.statement.clauses
    is_bald = any(c.asserts for c in parts) and not any(c.hedge or c.grade for c in parts)
    is_graded = any(c.grade for c in following.statement.clauses) and not following.opens_paragraph
    return item.statement.text.endswith(":") or (item.topic == "finding" and is_bald and is_graded)


def _topics(source: ParsedSource) -> Iterator[tuple[Statement, Topic]]:
    statements = source.index.statements
    has_headings = any(each.role in ("results", "conclusion") for each in statements)
    last: Topic = "problem"
    for statement in statements:
        role = statement.role
        if has_headings and role in (
            "search",
            "keywords",
            "references",
            "back matter",
            "lay summary",
        ):
            continue
        if _UPDATE.match(statement.text):
            continue
        if not has_headings or role in (None, "abstract"):
            last = _by_wording(statement, last, is_last=statement is statements[-1])
        elif role == "results":
            last = _of_a_result(statement)
        elif role == "methods":
            last = "studies" if _counts_studies(statement) else "methods"
        else:
            by_role: dict[str | None, Topic] = {"background": "problem", "question": "question"}
            last = by_role.get(role, "conclusion")
            if last == "problem" and not source.index.aim and _AIM.search(statement.text):
                last = "question"
        yield statement, last


def _by_wording(statement: Statement, last: Topic, is_last: bool) -> Topic:
    """Return a sentence's topic where no heading gives it. Topics come in the usual order."""
    text = statement.plain
    if last == "conclusion" or CONCLUDES.match(text) or (is_last and last == "finding"):
        return "conclusion"
    if last == "problem":
        is_result = re.search(r"\bwe (?:show|found|find|report|demonstrate)\b", text, re.I)
        if not (is_result or _AIM.search(text) or _DONE.search(text)):
            return "problem"
        return "finding" if is_result else "question"
    has_effect = any(clause.directions for clause in statement.clauses)
    is_method = (_DONE.search(text) or _AIM.search(text)) and not has_effect
    return "methods" if is_method and last != "finding" else "finding"


def _of_a_result(statement: Statement) -> Topic:
    has_effect = any(clause.asserts or clause.hedge for clause in statement.clauses)
    if statement.heading:
        return "finding"
    if _OF_CERTAINTY.search(statement.plain) and not any(c.directions for c in statement.clauses):
        return "certainty"
    return "studies" if _counts_studies(statement) and not has_effect else "finding"


def _counts_studies(statement: Statement) -> bool:
    has_count = any(each.counts == "studies" for each in statement.quantities)
    has_none = re.search(r"\b(?:no|not \w+ any)\b.*\b(?:studies|trials|RCTs)\b", statement.text)
    is_screening = re.search(r"\b(?:exclud|ongoing|awaiting|records|publications)", statement.plain)
    return bool((has_count or has_none) and _COUNTS.search(statement.plain) and not is_screening)
