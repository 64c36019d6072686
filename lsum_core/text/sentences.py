"""The sentence splitter of models and ROUGE. It runs in linear time, and a line ends a sentence.

Cached tokens, labels and stored scores depend on where it cuts, so its rules must not change.
Corrections go to `prose.py`, which splits what a user is shown.
"""

import re

from lsum_core.text.span import Span

_OPENERS = "\"'([\u2018\u201c"
_CLOSERS = "\"')]\u2019\u201d"
ENDED = re.compile(rf"[.?!][{re.escape(_CLOSERS)}]*$")
STATED = re.compile(rf"[.!][{re.escape(_CLOSERS)}]*$")  # A summary's questions are headings.
_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_CITATION = r"\^[\d,\u2013-]{1,20}+|\[[\d,\u2013-]{1,20}+\]"
_STOP = re.compile(
    rf"[.?!][{re.escape(_CLOSERS)}]*+(?:{_CITATION})?(?P<gap>\s++)"
    rf"(?=[{re.escape(_OPENERS)}]*+(?P<next>\w\w?))"
)
_TITLES = {"dr", "mr", "mrs", "ms", "prof", "st"}
_NEVER_LAST = {
    *_TITLES,
    *("approx", "cf", "e.g", "eq", "fig", "figs", "i.e", "suppl", "u.k", "u.s", "v", "viz", "vs"),
}
_NOT_LAST_BEFORE_A_NUMBER = {"al", "ca", "no", "p", "pp", "ref", "refs", "vol"}
_LOOK_BACK = 12  # characters, which is more than any of the abbreviations above has


class ParsedText:
    """A text with its sentences, which are found once for all the steps that need them."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.spans = [Span(*each) for each in sentence_spans(text)]
        self.sentences = [span.of(text) for span in self.spans]


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Return each sentence's start and end. Only white space lies between sentences."""
    spans = []
    for line in _LINE.finditer(text):
        start = line.start()
        for stop in _STOP.finditer(text, *line.span()):
            word = text[max(0, stop.start() - _LOOK_BACK) : stop.start() + 1].split()[-1]
            if ends_sentence(word, stop["next"]):
                spans.append((start, stop.start("gap")))
                start = stop.end()
        spans.append((start, line.end()))
    return spans


def split_sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def ends_sentence(word: str, following: str) -> bool:
    """Return whether `word` ends a sentence, given the first two characters of the next word."""
    if following.isascii() and following.isalpha() and following.islower():  # "E. coli", not "mRNA"
        return False
    stem = word.removesuffix(".").lstrip(_OPENERS).lower()
    if following[0].islower() and (stem in _NOT_LAST_BEFORE_A_NUMBER or "." in stem):  # "i.v. mAb"
        return False
    is_number = following[0].isdigit()
    return not (stem in _NEVER_LAST or (is_number and stem in _NOT_LAST_BEFORE_A_NUMBER))
