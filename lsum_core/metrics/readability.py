"""Three reading grades: lsum's own, and those of Guo et al., which textstat computes."""

import re
import warnings
from collections.abc import Iterator
from functools import lru_cache

from lsum_core.metrics.syllables import syllables
from lsum_core.text.prose import prose_sentences

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", message="pkg_resources is deprecated")
    from textstat.textstat import textstatistics

HARD_WORD = 3  # syllables, as Gunning defined it
LONGEST_HEADING = 4  # words, as in "Data collection and analysis"
FULL_LINE = 40  # characters; a shorter line was not broken to fit a page

_WRAPPED = re.compile(rf"(?<=.{{{FULL_LINE}}})(?<![.?!:;])\n(?=[a-z]{{2}}|a |\([^)]{{3}})")
_BULLET = re.compile(r"(?<!\S)[•‣◦▪●]")
_LIST_MARKER = re.compile(r"^(?:•|[-*+·\u2013\u2014] |\(?(?:\d\d?|[a-z]|[ivx]{1,4})[.)] )")
_HAS_A_STOP = re.compile(r"[.?!]")
_GAP = re.compile(r"[ \u2014]")
_ENDING = re.compile(r"(?:es|ed|ing)$")
_own_syllables = lru_cache(maxsize=1 << 14)(syllables)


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
    sentences = list(_words_by_sentence(text))
    words = [word for sentence in sentences for word in sentence]
    if not words:
        return {}
    length = len(words) / len(sentences)
    counts = [_own_syllables(word) for word in words]
    hard = sum(count >= HARD_WORD and _is_hard(w) for w, count in zip(words, counts, strict=True))
    letters = sum(map(str.isalnum, "".join(words)))
    return {  # The constants are those of the published formulas.
        "flesch_kincaid": round(0.39 * length + 11.8 * sum(counts) / len(words) - 15.59, 1),
        "gunning_fog": round(0.4 * (length + 100 * hard / len(words)), 1),
        "coleman_liau": round(5.88 * letters / len(words) - 29.6 / length - 15.8, 1),
    }


def _words_by_sentence(text: str) -> Iterator[list[str]]:
    """Yield the words of each sentence. An item of a list is a sentence, and a heading is not."""
    lines = [" ".join(line.split()) for line in text.splitlines()]
    text = _WRAPPED.sub(" ", "\n".join(lines))
    lines = _BULLET.sub(r"\n•", text).splitlines()
    prose = [line for at, line in enumerate(lines) if not _is_heading(line, lines[at + 1 : at + 3])]
    for line in prose:
        for sentence in prose_sentences(_LIST_MARKER.sub("", line)):
            if words := [word for word in _GAP.split(sentence) if any(map(str.isalnum, word))]:
                yield words


def _is_heading(line: str, following: list[str]) -> bool:
    """Return whether a line is a few words with no stop, above a line that has one."""
    if len(line.split()) > LONGEST_HEADING or _LIST_MARKER.match(line) or _HAS_A_STOP.search(line):
        return False
    return bool(_HAS_A_STOP.search(next(filter(None, following), "")))


def _is_hard(word: str) -> bool:
    """Return whether a word is long by Gunning's rule, which ignores endings and hyphens."""
    stems = (_ENDING.sub("", part) for part in re.findall(r"[^\W\d_]+", word))
    return any(_own_syllables(stem) >= HARD_WORD for stem in stems)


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
    """Return the words a sentence and the syllables a word, as the papers count them.

    Models with controls are trained on these two figures, so they must not change.
    """
    text = " ".join(text.split())
    words = _STATISTICS.lexicon_count(text)
    count = sum(map(_syllables, text.split()))
    sentences = _STATISTICS.sentence_count(text)
    _clear_caches()
    return words / sentences, count / max(1, words)


def _clear_caches() -> None:
    """Empty textstat's caches, or a server would hold on to its users' texts."""
    for cache in _CACHES:
        cache.cache_clear()
