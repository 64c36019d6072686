"""The text that an entailment model is given as the evidence for a sentence."""

import re
from collections.abc import Iterator

from lsum_core.checks.evidence.clauses import clauses, topic_of
from lsum_core.checks.evidence.sentences import NEARLY_ALL, Sentence
from lsum_core.checks.evidence.statements import Statement
from lsum_core.checks.evidence.terms import terms, weights
from lsum_core.checks.support.swaps import swaps
from lsum_core.text.abbreviations import with_long_forms_from
from lsum_core.text.brackets import without_statistics

PREMISE_WORDS = 120  # The model's time grows with these, and it reads a longer premise no better.
LONGEST_EXCERPT = 70  # words of one sentence, beyond which only its closest clauses are given
ALWAYS_GIVEN = 2  # This many of the nearest sentences are given however long they are.

_OF_CERTAINTY = re.compile(r"certain|confiden|sure\b|quality|trust|know", re.I)


def premise(sentence: Sentence, *, is_doubted: bool = False) -> str:
    """Return as many of the nearest sentences as fit, in their order and under their headings."""
    chosen, room = dict[Statement, str](), PREMISE_WORDS
    # A name that the source lacks may be another for the same treatment, so the model decides.
    known = (
        swap for swap in swaps(sentence) if any(t in sentence.index for t in weights(swap.ours))
    )
    left_out = {swap.statement for swap in known}
    if is_doubted:  # The background may state the very belief that the study refuted.
        left_out |= {each for each in sentence.nearest if each.role == "background"}
    # A sentence in wholly other words is read beside the source's opening.
    ranked = [*_numbered(sentence), *sentence.nearest] or sentence.index.statements[:ALWAYS_GIVEN]
    nearest = [each for each in ranked if each not in left_out]
    first, rest = nearest[:ALWAYS_GIVEN], nearest[ALWAYS_GIVEN:]
    words = weights(sentence.hypothesis)
    # If one sentence has nearly all its words, the others only confuse the model.
    alone = [each for each in nearest if each.share_of(words) >= NEARLY_ALL][:1]
    for statement in alone or dict.fromkeys([*first, *sentence.index.aim, *rest]):
        text = _excerpt(statement, sentence)
        length = len(f"{statement.heading} {text}".split())
        if length <= room or len(chosen) < ALWAYS_GIVEN:
            chosen[statement], room = text, room - length
    parts, heading = [], ""
    for statement in sorted(chosen, key=lambda each: each.span.start):
        if statement.heading not in ("", heading):
            parts.append(f"{statement.heading}:")
        parts.append(chosen[statement])
        heading = statement.heading
    text = sentence.abbreviations.spelt_out(" ".join(parts))
    return _glossed(with_long_forms_from(text, sentence.claim), sentence.claim)


def _numbered(sentence: Sentence) -> Iterator[Statement]:
    """Yield, for each of the claim's numbers, the closest sentence of the source that has it."""
    own = sentence.index.telling(sentence.terms)
    for number in sentence.numbers:
        if holding := sentence.index.holding(number.facts):
            yield max(holding, key=lambda each: sum(own.get(term, 0) for term in each.terms))


def _excerpt(statement: Statement, sentence: Sentence) -> str:
    """Return a sentence of the source in full words, with the statistics that the claim needs."""
    facts = [f for number in sentence.numbers for f in number.facts]
    offset = statement.span.start
    numbers = [statement.text[f.start - offset : f.end - offset] for f in facts if statement.has(f)]

    def is_needed(aside: str) -> bool:
        is_graded = _OF_CERTAINTY.search(sentence.claim) and _OF_CERTAINTY.search(aside)
        return bool(is_graded) or any(number in aside for number in numbers)

    text = statement.abbreviations.spelt_out(without_statistics(statement.text, is_needed))
    if len(text.split()) <= LONGEST_EXCERPT:
        return text
    first, *rest = parts = [clause.text for clause in clauses(text)]
    own = sentence.index.telling(sentence.terms)
    kept, room = {first}, LONGEST_EXCERPT - len(first.split())
    for part in sorted(rest, key=lambda part: -sum(own.get(term, 0) for term in weights(part))):
        if len(part.split()) <= room or len(kept) == 1:
            kept, room = kept | {part}, room - len(part.split())
    return "".join(part for part in parts if part in kept)


def _glossed(text: str, claim: str) -> str:
    """Put the claim's word beside its synonym, as in "placebo (dummy pill)", for the model."""
    topic = topic_of(claim)
    lay = {term.key: term.of(claim).lower() for term in terms(claim) if term.key in topic}
    lay = {key: words for key, words in lay.items() if words[:4] not in text.lower()}
    firsts = {term.key: term for term in reversed(list(terms(text))) if term.key in lay}
    for term in sorted(firsts.values(), key=lambda term: -term.end):
        text = f"{text[: term.end]} ({lay[term.key]}){text[term.end :]}"
    return text
