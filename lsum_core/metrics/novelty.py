"""How much of a summary is not its source's wording, in percent."""

import re

from lsum_core.metrics.ngrams import ngrams
from lsum_core.text.sentences import split_sentences

_WORD = re.compile(r"[^\W_]+")  # Punctuation is ignored, as case is.


def novelty(summary: str, source: str) -> dict[str, float]:
    """Return the shares of new n-grams and copied sentences. A short summary lacks some."""
    # An n-gram stays within its sentence, or an extract would seem new at every join.
    sentences = [words for words in map(_words, split_sentences(summary)) if words]
    original = _words(source)
    findings = {}
    for n in (1, 2, 3):
        known = set(ngrams(original, n))
        written = (ngram for words in sentences for ngram in ngrams(words, n))
        findings[f"novel_{n}grams"] = [ngram not in known for ngram in written]
    text = f" {' '.join(original)} "
    findings["copied_sentences"] = [f" {' '.join(words)} " in text for words in sentences]
    return {key: 100 * sum(found) / len(found) for key, found in findings.items() if found}


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())
