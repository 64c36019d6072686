"""The three reading grades of Guo et al., by textstat."""

import warnings
from functools import lru_cache

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", message="pkg_resources is deprecated")
    from textstat.textstat import textstatistics


class _Statistics(textstatistics):
    def syllable_count(self, text: str, lang: str | None = None) -> int:
        return _syllables(text) if " " not in text else super().syllable_count(text, lang)


_STATISTICS = _Statistics()
# textstat remembers 128 words, and opens its dictionary again for any other.
_syllables = lru_cache(maxsize=1 << 14)(textstatistics().syllable_count)
_CACHES = [each for each in vars(textstatistics).values() if hasattr(each, "cache_clear")]
GRADES = {
    "flesch_kincaid": _STATISTICS.flesch_kincaid_grade,
    "gunning_fog": _STATISTICS.gunning_fog,
    "coleman_liau": _STATISTICS.coleman_liau_index,
}


def grades(text: str) -> dict[str, float]:
    """A text with no words has no grades."""
    # textstat misses a sentence's end before two white-space characters, and then overgrades.
    text = " ".join(text.split())
    if not any(map(str.isalnum, text)):
        return {}
    found = {name: float(grade(text)) for name, grade in GRADES.items()}
    _forget()
    return found


def words_and_syllables(text: str) -> tuple[float, float]:
    """A sentence's words and a word's syllables: the two means behind Flesch-Kincaid, unrounded."""
    text = " ".join(text.split())
    words = _STATISTICS.lexicon_count(text)
    syllables = sum(map(_syllables, text.split()))
    sentences = _STATISTICS.sentence_count(text)
    _forget()
    return words / sentences, syllables / max(1, words)


def _forget() -> None:
    """Or a server would hold on to its users' texts."""
    for cache in _CACHES:
        cache.cache_clear()
