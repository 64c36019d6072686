"""Choosing what a lay reader needs, within a number of words."""

import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import lru_cache
from math import inf

from lsum_core.checks.evidence.clauses import topic_of
from lsum_core.checks.evidence.terms import share
from lsum_core.checks.words import WORD, commonness
from lsum_core.summarizers.extract.topics import Item, Topic
from lsum_core.summarizers.extract.wording import everyday

KEY_MESSAGES = 3  # sentences of the conclusion
MOST_FINDINGS = 4
LONGEST_CHAIN = 3  # sentences: a finding and those of its scope
# An easy sentence costs at most so many words, with a figure and a hard word counted as several.
MOST_EFFORT, PER_FIGURE, PER_HARD_WORD = 32, 2, 6
RARE, FAMILIAR = 3.2, 4.0  # Under these Zipf frequencies, a word and an abbreviation are hard.

_BALANCE = re.compile(r"benefits? (?:and|or) harms")
_FOR_EXPERTS = re.compile(
    r"(?:subgroup|sensitivity|regression|multivari\w+) (?:analys|model)|effect (?:size|estimate)"
    r"|confidence interval|heterogene|statistical(?!ly)|confound"
)


def select(
    items: Sequence[Item],
    words_of: Callable[[Item], int | None],
    most: int,
    priorities: Mapping[Item, float] | None = None,
) -> list[Item]:
    """Return the items that fit, in the source's order, each with the items of its scope.

    `words_of` gives None for an item that cannot be put plainly. The first that can is always kept.
    A planner's `priorities` order the findings in place of the rules, except for the first harm.
    """
    chosen: set[Item] = set()
    usable = [item for item in items if all(map(words_of, with_scope(item)))]
    for item in by_need(usable, priorities):
        added = with_scope(item) - chosen
        words = sum(words_of(each) or 0 for each in added)
        is_said = any(each.statement.plain == item.statement.plain for each in chosen)
        if not is_said and (words <= most or not chosen):
            chosen, most = chosen | added, most - words
    return [item for item in items if item in chosen]


def with_scope(item: Item, known: Container[Item] = ()) -> set[Item]:
    """Return a sentence with those that it leans on, short of any that the reader already has."""
    found, waiting = set[Item](), [item]
    while waiting:
        if (each := waiting.pop()) not in found:
            found.add(each)
            waiting += (other for other in each.scope if other not in known)
    return found


def by_need(
    items: Sequence[Item], priorities: Mapping[Item, float] | None = None
) -> Iterator[Item]:
    """Yield the items that a lay reader may need, the most needed first. Some come twice."""

    def on(topic: Topic) -> list[Item]:
        return [item for item in items if item.topic == topic]

    conclusions = [item for item in on("conclusion") if not item.is_advice] or on("conclusion")
    questions = sorted(on("question"), key=lambda item: not item.is_aim)[:1]
    findings = _by_weight(on("finding"), conclusions)
    # The rules choose the harm, since a planner may rank a sentence that reports none first.
    harms = [item for item in (*findings, *conclusions, *on("studies")) if item.is_harm]
    if priorities:
        findings.sort(key=lambda item: priorities.get(item, -inf), reverse=True)
    # The reader must learn the words of these sentences anyway.
    needed = {
        word
        for item in (*conclusions[:1], *questions)
        for word in _hard_words(item.statement.plain)
    }

    def is_easy(item: Item) -> bool:
        return all(_effort(each, needed) <= MOST_EFFORT for each in with_scope(item))

    messages = [
        item
        for item in conclusions[1:KEY_MESSAGES]
        if is_easy(item) or _is_message(item) or not _is_message(conclusions[0])
    ]
    # Conclusions may open with remarks on the studies, and answer the question only later.
    asked = {term for item in questions for term in topic_of(item.statement.plain)}
    answers = [item for item in conclusions if asked & topic_of(item.statement.plain).keys()]
    answers = [item for item in answers if _is_message(item)]
    yield from (*conclusions[:1], *answers[:1])
    yield from (item for item in (*conclusions, *on("finding")) if item.is_warning)
    # "Evidence of benefits or harms is lacking" says less than any report of one.
    harms.sort(key=lambda item: not (is_easy(item) or item in messages))
    yield from sorted(harms, key=lambda item: bool(_BALANCE.search(item.statement.plain)))[:1]
    yield from questions
    yield from (item for item in on("question") if item.statement.text[0] in "-•·")
    yield from messages
    counts = sorted(on("studies"), key=lambda item: " new " in item.statement.plain)
    yield from counts[:1] or filter(is_easy, on("methods")[:1])
    limits = sorted(on("certainty"), key=lambda item: (_names_no_grade(item), not is_easy(item)))
    yield from limits[:1]
    yield from on("problem")[:1]
    yield from [
        i
        for i in on("problem")[1:]
        if i.is_definition and needed & _hard_words(i.statement.plain) and is_easy(i)
    ][:1]
    # The key messages have the main finding, so one in hard words adds little for a lay reader.
    easy = [item for item in findings if is_easy(item) and len(with_scope(item)) <= LONGEST_CHAIN]
    if any(map(_is_graded, findings)):  # The ungraded sentences of a review are mostly remarks.
        easy = [item for item in easy if item.is_harm or _is_graded(item)]
    yield from easy[:1] if any(map(_is_message, conclusions[:KEY_MESSAGES])) else findings[:1]
    if not easy:  # A review then gives its easiest graded finding that stands alone.
        graded = (i for i in findings[:MOST_FINDINGS] if _is_graded(i) and not i.scope)
        yield from sorted(graded, key=lambda item: _effort(item, needed))[:1]
    yield from (*easy[:3], *filter(is_easy, on("problem")[1:2]), *easy[3:MOST_FINDINGS])
    if not findings:  # Such a text, like a narrative review, is all background.
        yield from filter(is_easy, on("problem")) if conclusions else on("problem")


@lru_cache(maxsize=1 << 10)
def _hard_words(text: str) -> set[str]:
    """Return a sentence's rare words and abbreviations, once the rules have done what they can."""
    words = WORD.findall(everyday(text))
    return {
        w.lower()
        for w in words
        if commonness(w.lower()) < RARE
        or (w[1:] != w[1:].lower() and commonness(w.lower()) < FAMILIAR)
    }


def _effort(item: Item, needed: set[str]) -> int:
    """Return how hard a sentence is to read, in words."""
    text = item.statement.plain
    figures, hard = re.findall(r"\d[\d.,]*", text), _hard_words(text) - needed
    effort = len(text.split()) + PER_FIGURE * len(figures) + PER_HARD_WORD * len(hard)
    return effort + MOST_EFFORT * bool(_FOR_EXPERTS.search(text))


def _is_message(item: Item) -> bool:
    """Return whether a sentence gives a finding, a doubt or a caveat."""
    parts = item.statement.clauses
    return any(c.asserts or c.hedge or c.grade for c in parts) or item.statement.plain.startswith(
        ("However", "But")
    )


def _is_graded(item: Item) -> bool:
    return any(clause.grade for clause in item.statement.clauses)


def _names_no_grade(item: Item) -> bool:
    return not re.search(r"\b(?:low|moderate|high)\b(?! risk)", item.statement.plain)


def _by_weight(findings: Sequence[Item], conclusions: Sequence[Item]) -> list[Item]:
    """Return the findings that state an effect, those which the conclusion rests on first."""
    concluded = {term for item in conclusions for term in topic_of(item.statement.plain)}

    def weight(item: Item) -> float:
        shared = share(topic_of(item.statement.plain), concluded)
        return shared + _is_graded(item)

    stated = [i for i in findings if i.is_harm or any(c.is_finding for c in i.statement.clauses)]
    return sorted(stated or findings, key=weight, reverse=True)
