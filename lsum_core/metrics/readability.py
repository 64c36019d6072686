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
    """Return each reading grade that a user is shown, or none for a text with no words."""
    return paper_grades(text)


def paper_grades(text: str) -> dict[str, float]:
    """Return each grade as Guo et al. computed it, or none for a text with no words."""
    # textstat misses a sentence's end before two white-space characters, and then overgrades.
    text = " ".join(text.split())
    if not any(map(str.isalnum, text)):
        return {}
    found = {name: float(grade(text)) for name, grade in GRADES.items()}
    _clear_caches()
    return found


def words_and_syllables(text: str) -> tuple[float, float]:
    """Return the words a sentence and the syllables a word, as in Flesch-Kincaid but unrounded."""
    text = " ".join(text.split())
    words = _STATISTICS.lexicon_count(text)
    syllables = sum(map(_syllables, text.split()))
    sentences = _STATISTICS.sentence_count(text)
    _clear_caches()
    return words / sentences, syllables / max(1, words)


def _clear_caches() -> None:
    """Empty textstat's caches, or a server would hold on to its users' texts."""
    for cache in _CACHES:
        cache.cache_clear()
