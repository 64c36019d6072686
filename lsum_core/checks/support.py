"""Whether the source supports a sentence, by an entailment model or else by shared words."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from lsum_core.checks.flags import Flag
from lsum_core.checks.sentences import Sentence
from lsum_core.checks.statements import Statement
from lsum_core.checks.terms import terms

PREMISE_WORDS = 110  # The model's time grows with these, and it reads a longer premise no better.
SUPPORTED = 0.17  # A sentence passes if it is entailed with this probability.
CONTRADICTED = 0.5  # One that fails is a contradiction if that has this probability.
CLEARLY_CONTRADICTED = 0.9  # Background needs no support, and fails only at this.
LEAST_COVERAGE = 0.35  # With no model, the evidence must have this share of a sentence's weight.
NOTABLE = 20  # A word of this weight, which is a Zipf frequency of 4.5, is named if it is new.
MOST_NAMED = 3

# The model does not know that lay words for these mean the same, so it gets the source's words.
_TRANSLATED = ("placebo", "adverse event", "usual care")


class Entailed(NamedTuple):
    """The probabilities that a premise entails a hypothesis, and that it contradicts it."""

    entailment: float
    contradiction: float


Verifier = Callable[[str, str], Entailed]


def unentailed(sentence: Sentence, verifier: Verifier) -> Iterator[Flag]:
    """Flag a sentence that does not follow from the source's sentences nearest to it."""
    if not sentence.nearest:
        yield from uncovered(sentence)
        return
    premise = premise_of(sentence, sentence.nearest)
    entailed, contradicted = verifier(premise, _hypothesis(sentence, premise))
    if entailed >= SUPPORTED:
        return
    if contradicted >= (CONTRADICTED if sentence.subject == "study" else CLEARLY_CONTRADICTED):
        yield sentence.flag("contradiction", "The source seems to say otherwise.")
    elif sentence.subject == "study":
        yield sentence.flag("unsupported", "The source does not seem to say this." + _new(sentence))


def uncovered(sentence: Sentence) -> Iterator[Flag]:
    """Flag a claim about the study that shares few words with its evidence."""
    shared = {term for each in sentence.evidence for term in each.terms}
    covered = sum(weight for term, weight in sentence.terms.items() if term in shared)
    if sentence.subject == "study" and covered < LEAST_COVERAGE * sum(sentence.terms.values()):
        reason = "No sentence of the source says much of this."
        yield sentence.flag("unsupported", reason + _new(sentence))


def premise_of(sentence: Sentence, nearest: Sequence[Statement]) -> str:
    """Return as many of the nearest sentences as fit, in their order and under their headings."""
    chosen, room = dict[Statement, str](), PREMISE_WORDS
    for statement in nearest:
        text = statement.with_counts if sentence.numbers else statement.plain
        if (words := len(f"{statement.heading} {text}".split())) <= room or not chosen:
            chosen[statement], room = text, room - words
    parts, heading = [], ""
    for statement in sorted(chosen, key=lambda each: each.span.start):
        if statement.heading not in ("", heading):
            parts.append(f"{statement.heading}:")
        parts.append(chosen[statement])
        heading = statement.heading
    return " ".join(parts)


def _hypothesis(sentence: Sentence, premise: str) -> str:
    words = {term.key: term.of(premise) for term in terms(premise) if term.key in _TRANSLATED}
    text = sentence.claim
    for term in reversed([term for term in terms(text) if term.key in words]):
        text = text[: term.start] + words[term.key] + text[term.end :]
    return text


def _new(sentence: Sentence) -> str:
    """Return a sentence that names the rarest words which the source lacks, if there are any."""
    new = [t for t in terms(sentence.claim) if t.key not in sentence.index and t.weight >= NOTABLE]
    rarest = sorted(new, key=lambda term: -term.weight)[:MOST_NAMED]
    words = [
        f"\u201c{t.of(sentence.claim)}\u201d" for t in new if t in rarest and t.key[0].isalpha()
    ]
    return f" It never mentions {' or '.join(dict.fromkeys(words))}." if words else ""
