"""A source's sentences as the checks read them: in full words, and with their subheadings."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from lsum_core.checks.evidence.clauses import Clause, clauses
from lsum_core.checks.evidence.terms import share, weights
from lsum_core.checks.numbers.quantities import Quantity, quantities
from lsum_core.text.abbreviations import Abbreviations
from lsum_core.text.brackets import ASIDE, without_statistics
from lsum_core.text.headings import Role, section_roles
from lsum_core.text.prose import prose_spans
from lsum_core.text.sentences import ENDED
from lsum_core.text.span import Span

LONGEST_SUBHEADING = 25  # words

# These headings of Cochrane's newer abstracts are read as the older ones.
_NEWER = {"Included studies": "Main results", "Risk of bias": "Methods"}
_COMPARISON = re.compile(r"\b(?:versus|vs|compar(?:ed|ing|ison))\b", re.I)
# A run-in heading has no verb, and its colon is in no bracket.
_RUN_IN = re.compile(
    r"(?!We )((?:(?!\b(?:is|are|was|were|may|showed|found)\b)[^:()]|\([^:()]*\)){3,200}):(?!\d)"
)


@dataclass(frozen=True, eq=False)
class Statement:
    """A sentence of the source."""

    span: Span
    text: str  # as it is written, but for one kind of hyphen and space
    role: Role | None  # of its section
    heading: str  # the subheadings above it, spelt out, which say what it is about
    abbreviations: Abbreviations

    @property
    def is_report(self) -> bool:
        """Whether it may report a result, unlike the background, the aim or a method."""
        return self.role not in ("background", "question", "search", "methods")

    def share_of(self, topic: Mapping[str, float]) -> float:
        """Return the share of these terms' weight that the sentence or its heading has."""
        return share(topic, self.terms)

    def has(self, span: Span) -> bool:
        return self.span.start <= span.start < self.span.end

    @cached_property
    def quantities(self) -> list[Quantity]:
        """Its numbers, with their places in the sentence."""
        return quantities(self.text)

    @cached_property
    def plain(self) -> str:
        """The sentence in full words, without its statistics."""
        return self.abbreviations.spelt_out(without_statistics(self.text))

    @cached_property
    def terms(self) -> dict[str, int]:
        """The terms of the sentence and its heading, with the numbers among its statistics."""
        counted = without_statistics(self.text, keep=bool)
        numbers = {key: weight for key, weight in weights(counted).items() if key[0].isdigit()}
        return weights(self.heading) | weights(self.plain) | numbers

    @cached_property
    def clauses(self) -> list[Clause]:
        return list(clauses(self.abbreviations.spelt_out(self.text)))


def statements(text: str, abbreviations: Abbreviations) -> Iterator[Statement]:
    """Yield each sentence that is no heading."""
    comparison = topic = run_in = ""
    spans = [Span(*each) for each in prose_spans(text)]
    roles = section_roles(_NEWER.get(span.of(text), span.of(text)) for span in spans)
    for span, (role, named, is_heading) in zip(spans, roles, strict=True):
        sentence, opens_line = span.of(text), text[span.start - 1 : span.start] in ("", "\n")
        if named and named == role:
            comparison = topic = run_in = ""
        if opens_line:
            run_in = ""
        if is_heading:
            continue
        if opens_line and role == "results" and _is_subheading(sentence):
            # A heading that names an outcome leaves the comparison above it in force.
            is_comparison = _COMPARISON.search(sentence)
            label = sentence.rstrip(":")
            comparison, topic = (label, "") if is_comparison else (comparison, label)
            continue
        if opens_line and not named and (opening := _RUN_IN.match(sentence)):
            heading, run_in = ", ".join(filter(None, (comparison, topic))), opening[1]
        else:
            heading = ", ".join(filter(None, (comparison, topic, run_in)))
        heading = abbreviations.spelt_out(without_statistics(heading))
        yield Statement(span, sentence, role, heading, abbreviations)


def _is_subheading(line: str) -> bool:
    words = ASIDE.sub("", line).split()
    is_item = line[0] in "-•*" or line[0].islower() or line.endswith((";", ","))
    return not ENDED.search(line) and not is_item and len(words) <= LONGEST_SUBHEADING
