"""Whether a rewrite says all that its sentence says, and no more.

A summary has some 20 sentences, so only one accepted sentence in 200 may be false. No one test
comes near that, and a rewrite must pass them all. The cheap ones come first.
"""

import re
from collections.abc import Iterable

from lsum_core.checks.source import ParsedSource
from lsum_core.checks.support.judge import Verifier
from lsum_core.checks.support.sense import keeps_its_sense
from lsum_core.summarizers.verification.edits import has_known_changes, with_known_changes
from lsum_core.text.sentences import STATED

LEAST_ENTAILMENT = 0.9  # A higher one only refuses more true rewrites.

_THE_READER = re.compile(r"\byour?\b", re.I)


def is_paraphrase(
    sentence: str, rewrite: str, verifier: Verifier | None, *, in_part: bool = False
) -> bool:
    """Return whether each entails the other. `in_part` asks only that nothing is added."""
    if rewrite == sentence:
        return True
    if verifier is None or not passes_the_rules(sentence, rewrite, in_part=in_part):
        return False
    directions = [(sentence, rewrite), (rewrite, sentence)][: 1 if in_part else 2]
    return all(verifier(*pair).entailment >= LEAST_ENTAILMENT for pair in directions)


def passes_the_rules(sentence: str, rewrite: str, *, in_part: bool = False) -> bool:
    is_known = has_known_changes(sentence, rewrite, in_part=in_part)
    return is_known and keeps_its_sense(sentence, rewrite)


def first_to_pass(
    sentence: str, candidates: Iterable[str], verifier: Verifier | None
) -> str | None:
    """Return the likeliest candidate that changes the sentence and passes, less its other changes.

    Choosing the plainest would choose the candidates' errors.
    """
    changed = dict.fromkeys(with_known_changes(sentence, each) for each in candidates)
    passing = (each for each in changed if is_paraphrase(sentence, each, verifier))
    return next((each for each in passing if each != sentence), None)


def fault_of(sentence: str, rewrite: str, verifier: Verifier) -> str | None:
    """Return why a large model's rewrite fails, or None. It may choose its own words."""
    if not STATED.search(rewrite):
        return "This is not a whole statement."
    numbers = ParsedSource(sentence).numbers.judge(rewrite)
    if wrong := next((each for each in numbers if each.verdict != "supported"), None):
        return wrong.reason
    if not keeps_its_sense(sentence, rewrite):
        return "This changes a word of doubt, a negation, a direction, or how strong a claim is."
    if _THE_READER.search(rewrite) and not _THE_READER.search(sentence):
        return "This speaks of the reader, and the source does not."
    if rewrite != sentence and verifier(sentence, rewrite).entailment < LEAST_ENTAILMENT:
        return "The source does not seem to say all of this."
    if rewrite != sentence and verifier(rewrite, sentence).entailment < LEAST_ENTAILMENT:
        return "This leaves out something that the source says."
    return None
