"""Choosing what a lay reader needs, within a number of words."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import inf

from lsum_core.checks.evidence.clauses import topic_of
from lsum_core.checks.evidence.terms import share
from lsum_core.checks.words import WORD, commonness
from lsum_core.summarizers.extract.topics import Item, Topic

KEY_MESSAGES = 3  # sentences of the conclusion
# An easy sentence has at most so many words, and so many under the Zipf frequency `RARE`.
LONGEST_EASY, MOST_RARE, RARE = 40, 2, 3.0


def select(
    items: Sequence[Item],
    words_of: Callable[[Item], int | None],
    most: int,
    priorities: Mapping[Item, float] | None = None,
) -> list[Item]:
    """Return the items that fit, in the source's order, each with the items of its scope.

    `words_of` gives None for an item that cannot be put plainly. The first that can is always kept.
    A planner's `priorities` order the findings in place of the rules.
    """
    chosen: set[Item] = set()
    for item in by_need(items, priorities):
        added = with_scope(item) - chosen
        lengths = [words_of(each) for each in added]
        if None not in lengths and ((words := sum(filter(None, lengths))) <= most or not chosen):
            chosen, most = chosen | added, most - words
    return [item for item in items if item in chosen]


def with_scope(item: Item) -> set[Item]:
    found, waiting = set[Item](), [item]
    while waiting:
        if (each := waiting.pop()) not in found:
            found.add(each)
            waiting += each.scope
    return found


def by_need(
    items: Sequence[Item], priorities: Mapping[Item, float] | None = None
) -> Iterator[Item]:
    """Yield the items that a lay reader may need, the most needed first. Some come twice."""

    def on(topic: Topic) -> list[Item]:
        return [item for item in items if item.topic == topic]

    conclusions = [item for item in on("conclusion") if not item.is_advice] or on("conclusion")
    findings = _by_weight(on("finding"), conclusions)
    if priorities:
        findings.sort(key=lambda item: priorities.get(item, -inf), reverse=True)
    harms = [item for item in (*findings, *conclusions) if item.is_harm]
    yield from conclusions[:1]
    yield from harms[:1]
    yield from sorted(on("question"), key=lambda item: not item.is_aim)[:1]
    yield from (item for item in on("question") if item.statement.text[0] in "-•·")
    yield from conclusions[1:KEY_MESSAGES]
    yield from on("studies")[:1] or on("methods")[:1]
    yield from sorted(on("certainty"), key=_is_ungraded)[:1]
    yield from on("problem")[:1]
    # The key messages have the main finding, so one in hard words adds little for a lay reader.
    easy = [item for item in findings if all(map(_is_easy, with_scope(item)))]
    yield from easy[:1] or findings[:1]
    yield from (*easy[1:3], *on("problem")[1:2], *easy[3:])
    if not findings:  # Such a text, like a narrative review, is all background.
        yield from on("problem")


def _is_easy(item: Item) -> bool:
    words = WORD.findall(item.statement.plain.lower())
    rare = {word for word in words if commonness(word) < RARE}
    return len(words) <= LONGEST_EASY and len(rare) <= MOST_RARE


def _is_ungraded(item: Item) -> bool:
    return not re.search(r"\b(?:low|moderate|high)\b(?! risk)", item.statement.plain)


def _by_weight(findings: Sequence[Item], conclusions: Sequence[Item]) -> list[Item]:
    """Return the findings that state an effect, those which the conclusion rests on first."""
    concluded = {term for item in conclusions for term in topic_of(item.statement.plain)}

    def weight(item: Item) -> float:
        shared = share(topic_of(item.statement.plain), concluded)
        return shared + any(clause.grade for clause in item.statement.clauses)

    stated = [i for i in findings if i.is_harm or any(c.is_finding for c in i.statement.clauses)]
    return sorted(stated or findings, key=weight, reverse=True)
