"""Finding the source's sentences that bear on a sentence of a summary."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import log

from lsum_core.checks.evidence.clauses import Clause
from lsum_core.checks.evidence.statements import Statement, statements
from lsum_core.checks.words import unify_marks
from lsum_core.text.abbreviations import Abbreviations
from lsum_core.text.headings import Role
from lsum_core.text.span import Span

MOST_RANKED = 8  # sentences of the source for one of the summary
MOST_COMPARED = 500  # sentences for each term, since a term that is in more tells little
REPEATED = 0.5  # A term counts this much in each further sentence, which favours unseen terms.
TERMS_TO_HALVE = 150  # A sentence with this many terms scores half, as it is about much else.
BESIDE = 0.7  # A term counts this much for a clause if it is elsewhere in its sentence or heading.
# A sentence scores this share in a section where such a claim's evidence seldom is.
FOR_OTHERS: dict[Role | None, float] = {"search": 0.6}
FOR_A_FINDING: dict[Role | None, float] = {
    "background": 0.6,
    "question": 0.6,
    "search": 0.2,
    "methods": 0.5,
}


@dataclass(frozen=True)
class Match:
    """A clause of the source, and how much of a claim's topic it shares."""

    statement: Statement
    clause: Clause
    score: float

    @property
    def is_reported(self) -> bool:
        """Whether the clause reports something, unlike the background or a method."""
        clause = self.clause
        return self.statement.is_report and bool(clause.is_finding or clause.hedge or clause.grade)


class SourceIndex:
    """A source's sentences, indexed by their terms."""

    def __init__(self, source: str) -> None:
        self.abbreviations = Abbreviations(text := unify_marks(source))
        self.statements = list(statements(text, self.abbreviations))
        self._with_term: dict[str, list[Statement]] = defaultdict(list)
        for statement in self.statements:
            for term in statement.terms:
                self._with_term[term].append(statement)

    def __contains__(self, term: str) -> bool:
        return term in self._with_term

    @cached_property
    def is_randomised(self) -> bool:
        return any(re.search("(?i:random)|RCT", each.text) for each in self.statements)

    @cached_property
    def aim(self) -> list[Statement]:
        """The sentence that says what was studied and in whom, which findings take as read."""
        return [each for each in self.statements if each.role == "question"][:1]

    @cached_property
    def headings(self) -> set[str]:
        return {each.heading for each in self.statements}

    def holding(self, spans: Iterable[Span]) -> list[Statement]:
        """Return the sentences in which these spans of the source begin."""
        after = (bisect_right(self.statements, s.start, key=lambda s: s.span.start) for s in spans)
        return [self.statements[at - 1] for at in dict.fromkeys(after) if at]

    def telling(self, terms: Mapping[str, float]) -> dict[str, float]:
        """Return the terms that the source has, weighing more the fewer sentences have them."""
        return {
            term: weight * log(1 + len(self.statements) / len(self._with_term[term]))
            for term, weight in terms.items()
            if term in self
        }

    def nearest(self, terms: Mapping[str, float], is_finding: bool) -> list[Statement]:
        """Greedily choose the sentences that cover the terms."""
        left, chosen = self.telling(terms), list[Statement]()

        def score(statement: Statement) -> float:
            preference = (FOR_A_FINDING if is_finding else FOR_OTHERS).get(statement.role, 1)
            return gains[statement] * preference / (1 + len(statement.terms) / TERMS_TO_HALVE)

        while len(chosen) < MOST_RANKED:
            gains: dict[Statement, float] = defaultdict(float)
            for term, weight in left.items():
                for statement in self._with_term[term][:MOST_COMPARED]:
                    gains[statement] += weight
            best = max((each for each in gains if each not in chosen), key=score, default=None)
            if best is None:
                break
            chosen.append(best)
            left = {t: weight * (REPEATED if t in best.terms else 1) for t, weight in left.items()}
        return chosen

    def matches(self, claim: Mapping[str, int], among: Collection[Statement]) -> list[Match]:
        """Return the clauses of these sentences, the one that shares most with the claim first."""
        topic = self.telling(claim)
        total = sum(topic.values()) or 1

        def shared(statement: Statement, clause: Clause) -> float:
            return sum(
                weight * (1 if term in clause.topic else BESIDE)
                for term, weight in topic.items()
                if term in statement.terms
            )

        found = (Match(s, c, shared(s, c) / total) for s in among for c in s.clauses)
        return sorted(found, key=lambda match: -match.score)
