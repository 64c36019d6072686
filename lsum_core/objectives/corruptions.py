"""Small changes that make a true sentence false, of the kinds that summaries really have."""

import re
from collections.abc import Callable, Sequence
from random import Random
from typing import Literal

from lsum_core.checks.evidence.clauses import topic_of
from lsum_core.checks.evidence.terms import terms

Label = Literal["entailment", "neutral", "contradiction"]
# It is given a sentence and its source, and returns None if it finds nothing to change.
Corruption = Callable[[str, str, Random], str | None]

TELLING = 20  # A term of this weight, a Zipf frequency of 4.5, names a treatment or an outcome.

_OPPOSITES = [
    *(("reduce", "increase"), ("reduces", "increases"), ("reduced", "increased")),
    *(("lower", "higher"), ("lowers", "raises"), ("lowered", "raised"), ("fewer", "more")),
    *(("less", "more"), ("better", "worse"), ("shorter", "longer"), ("improve", "worsen")),
    *(("improves", "worsens"), ("improved", "worsened"), ("earlier", "later"), ("common", "rare")),
    *(("before", "after"), ("most", "few"), ("prevent", "cause"), ("prevents", "causes")),
]
_GROUPS = ["babies", "children", "teenagers", "adults", "women", "men"]
_AUXILIARY = re.compile(r"\b(is|are|was|were|may|did|does|do|can|could|has|have)( not)?(?= \w)")
_HEDGE = re.compile(
    r"\b(?:probably|possibly|likely) (?!to\b)|\b(?:may|might)(?= \w)"
    r"|\b(?:are (?:very )?(?:unsure|uncertain)|do not know) (?:whether|if)\b"
)
_COMPARED = re.compile(
    r"(?P<one>[\w-]{4,})(?P<between> [^.]*?\b(?:than|compared (?:with|to)) (?:an? |the )?)"
    r"(?P<other>[\w-]{4,})"
)


def _replaced(match: re.Match[str], words: str) -> str:
    return match.string[: match.start()] + words + match.string[match.end() :]


def _one_of(pattern: str | re.Pattern[str], sentence: str, rng: Random) -> re.Match[str] | None:
    found = list(re.finditer(pattern, sentence))
    return rng.choice(found) if found else None


def reversed_direction(sentence: str, _: str, rng: Random) -> str | None:
    opposite = {b: a for a, b in _OPPOSITES} | dict(_OPPOSITES)
    word = _one_of(rf"\b(?:{'|'.join(opposite)})\b", sentence, rng)
    return word and _replaced(word, opposite[word[0]])


def negated(sentence: str, _: str, rng: Random) -> str | None:
    if re.search(r"\b(?:whether|if)\b", sentence):  # "Unsure if it is not" says the same.
        return None
    if no := _one_of(r"\b(?:little (?:or|to) )?no (?=[a-z]{4})", sentence, rng):
        return _replaced(no, "clear " if "clear" not in sentence else "")
    verb = _one_of(_AUXILIARY, sentence, rng)
    return verb and _replaced(verb, verb[1] if verb[2] else f"{verb[1]} not")


def surer(sentence: str, _: str, rng: Random) -> str | None:
    hedge = _one_of(_HEDGE, sentence, rng)
    if not hedge:
        return None
    firm = "will" if hedge[0] in ("may", "might") else "" if hedge[0][-1] == " " else "found that"
    return _replaced(hedge, firm)


def other_people(sentence: str, source: str, rng: Random) -> str | None:
    group = _one_of(rf"\b(?:{'|'.join(_GROUPS)})\b", sentence, rng)
    others = [each for each in _GROUPS if not re.search(rf"\b{each}\b", f"{sentence} {source}")]
    # Women and men are adults too, and babies are children.
    others = [each for each in others if each not in ("adults", "children")] or others
    return _replaced(group, rng.choice(others)) if group and others else None


def other_number(sentence: str, source: str, rng: Random) -> str | None:
    number = _one_of(r"(?<![\w.,-])[1-9]\d*(?![\w-]|[.,]\d)", sentence, rng)
    wrong = str(int(number[0]) * rng.choice((2, 3)) + 1) if number else ""
    return _replaced(number, wrong) if number and wrong not in source else None


def other_term(sentence: str, source: str, rng: Random) -> str | None:
    """Put another of the source's treatments or outcomes in the place of one."""
    own = topic_of(sentence)
    ours = [t for t in terms(sentence) if own.get(t.key, 0) >= TELLING]
    theirs = [t.of(source) for t in terms(source) if t.weight >= TELLING and t.key[0].isalpha()]
    others: Sequence[str] = [each for each in theirs if not topic_of(each).keys() & own.keys()]
    # A sentence with no other context has its own two terms exchanged.
    if len(ours) > 1 and not others and (compared := _COMPARED.search(sentence)):
        one, between, other = compared.group("one", "between", "other")
        return _replaced(compared, f"{other}{between}{one.lower()}")
    if not ours or not others:
        return None
    term = rng.choice(ours)
    return sentence[: term.start] + rng.choice(others) + sentence[term.end :]


CORRUPTIONS: dict[Corruption, Label] = {
    reversed_direction: "contradiction",
    negated: "contradiction",
    other_people: "contradiction",
    other_number: "contradiction",
    surer: "neutral",
    other_term: "neutral",
}
