"""The one sentence splitter. It runs in linear time, and a line break always ends a sentence."""

import re
from itertools import pairwise

_WORD = re.compile(r"\S+")
_OPENERS = "\"'([\u2018\u201c"
_CLOSERS = "\"')]\u2019\u201d"
_TITLES = {"dr", "mr", "mrs", "ms", "prof", "st"}
_NEVER_LAST = _TITLES | {"approx", "cf", "e.g", "eq", "fig", "figs", "i.e", "v", "viz", "vs"}
_NOT_LAST_BEFORE_A_NUMBER = {"al", "ca", "no", "p", "pp", "ref", "refs", "vol"}


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Each sentence's start and end. Only white space lies between them."""
    words = list(_WORD.finditer(text))
    if not words:
        return []
    spans, start = [], words[0].start()
    for word, following in pairwise(words):
        gap = text[word.end() : following.start()]
        if "\n" in gap or _ends_sentence(word[0], following[0]):
            spans.append((start, word.end()))
            start = following.start()
    return [*spans, (start, words[-1].end())]


def split_sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def _ends_sentence(word: str, following: str) -> bool:
    word = word.rstrip(_CLOSERS)
    if not word.endswith((".", "?", "!")):
        return False
    first = following.lstrip(_OPENERS)[:1]
    if not (first.isupper() or first.isdigit()):  # "E. coli"
        return False
    stem = word.removesuffix(".").lstrip(_OPENERS).lower()
    return not (stem in _NEVER_LAST or (first.isdigit() and stem in _NOT_LAST_BEFORE_A_NUMBER))
