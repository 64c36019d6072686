"""The pairs of a sentence and its plain rewrite that a document and its summary hold."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from lsum_core.checks.evidence.in_words import in_words
from lsum_core.checks.evidence.sentences import sentences
from lsum_core.checks.evidence.terms import share, weights
from lsum_core.checks.source import ParsedSource
from lsum_core.checks.support.judge import LIKELY, Verifier
from lsum_core.checks.support.sense import keeps_its_sense
from lsum_core.metrics.readability import grades
from lsum_core.text.brackets import ASIDE
from lsum_core.text.headings import without_label
from lsum_core.text.prose import prose_spans
from lsum_core.text.sentences import STATED

FEWEST_WORDS, MOST_WORDS = 4, 100  # in a sentence that is rewritten
SHORTEST, LONGEST = 0.5, 2.0  # A rewrite has between these shares of its sentence's words.
SENTENCES_A_LINE = 1.2  # A text with no more than this has one sentence a line.
LEAST_SHARED = 0.5  # In a longer text, each side of a pair has this share of the other's terms.
LEAST_EASING = 1.0  # There, a rewrite is also this many grades easier, or it would teach copying.


class Pair(NamedTuple):
    sentence: str  # It has no statistics, like those that the model is given later.
    rewrite: str


def is_by_line(text: str, summary: str) -> bool:
    """Return whether the text has one sentence a line, and the summary a line for each."""
    lines = text.count("\n") + 1
    is_split = len(prose_spans(text)) <= SENTENCES_A_LINE * lines
    return is_split and lines == summary.count("\n") + 1


def sentence_pairs(text: str, summary: str, verifier: Verifier | None) -> list[Pair]:
    """Return the pairs that teach no invention.

    Pairs that lsum had to align must also entail each other, if there is a verifier.
    """
    source, are_given = ParsedSource(text), is_by_line(text, summary)
    lines = zip(text.split("\n"), summary.split("\n"), strict=are_given)
    spelt_out = source.index.abbreviations.spelt_out
    found = (
        Pair(
            in_words(spelt_out(without_label(sentence))) or "",
            _without_additions(spelt_out(rewrite), text),
        )
        for sentence, rewrite in (lines if are_given else _aligned(source, summary))
    )
    pairs = list(filter(_is_faithful, found))
    if are_given and "\n" not in text:
        return pairs
    pairs = list(filter(_is_close_and_easier, pairs))
    if are_given or verifier is None:
        return pairs
    return [
        pair
        for pair in pairs
        if all(verifier(*each).entailment > LIKELY for each in (pair, pair[::-1]))
    ]


def _aligned(source: ParsedSource, summary: str) -> Iterator[tuple[str, str]]:
    """Yield each run of the summary's sentences that are closest to one sentence of the source."""
    claims = (each for each in sentences(summary, source.index, []) if each.subject != "label")
    for nearest, run in groupby(claims, lambda claim: claim.nearest[:1]):
        if nearest:
            yield nearest[0].text, " ".join(claim.text for claim in run)


def _without_additions(rewrite: str, source: str) -> str:
    """Take out the writer's own explanations in brackets, which a model could only guess."""
    known = source.lower()
    return ASIDE.sub(lambda aside: aside[0] if aside[1].lower() in known else "", rewrite)


def _is_faithful(pair: Pair) -> bool:
    words, plain_words = (len(each.split()) for each in pair)
    if not (FEWEST_WORDS <= words <= MOST_WORDS and SHORTEST <= plain_words / words <= LONGEST):
        return False
    numbers = ParsedSource(pair.sentence).numbers.judge(pair.rewrite)
    return all(each.verdict == "supported" for each in numbers)


def _is_close_and_easier(pair: Pair) -> bool:
    hard, plain = map(weights, pair)
    if min(share(hard, plain), share(plain, hard)) < LEAST_SHARED:
        return False
    before, after = (grades(each).get("flesch_kincaid", 0) for each in pair)
    is_whole = all(STATED.search(each) and not each[0].islower() for each in pair)
    return before - after >= LEAST_EASING and is_whole and keeps_its_sense(*pair)
