"""The three reading grades of Guo et al., by textstat."""

import warnings
from functools import lru_cache

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", message="pkg_resources is deprecated")
    from textstat.textstat import textstatistics


class _Statistics(textstatistics):
    # textstat remembers 128 words, and opens its dictionary again for any other.
    syllable_count = lru_cache(maxsize=1 << 14)(textstatistics.syllable_count)


_STATISTICS = _Statistics()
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
    return {name: float(grade(text)) for name, grade in GRADES.items()}
