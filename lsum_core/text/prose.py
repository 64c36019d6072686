"""Sentences as a reader sees them, for the checks and the reading grades.

This corrects the splitter that models are trained with, which cannot change. It joins what that
one cuts at "Jan." or "S.", and cuts where a stop has no space after it. It runs in linear time.
"""

import re
from collections.abc import Iterator

from lsum_core.text.sentences import ends_sentence

LOOK_BACK = 32  # characters, which hold an abbreviation and the word before it

_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_CITATION = (
    r"\^[\d,\u2013-]{1,20}+|\[[\d, \u2013-]{1,20}+\]|[⁰¹²³⁴-⁹][⁰¹²³⁴-⁹,⁻\u2013-]{0,20}+"
    r"|(?<=[a-z]{3}\.)\d{1,3}(?:[,\u2013-]\d{1,3}){0,9}(?= [A-Z])"
)
_STOP = re.compile(
    rf"[.?!][\"')\]\u2019\u201d]*+(?:{_CITATION})?(?P<gap>\s*+)"
    r"(?=[\"'(\[\u2018\u201c]*+(?P<next>\w{1,20}|•))"
)
_LIST_MARKER = re.compile(r"\(?(?:\d\d?|[a-z]|[ivx]{1,4})\.")
_DOTTED = re.compile(r"(?:[a-z]{1,2}\.)+[a-z]")


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_BEFORE_A_NUMBER = _words(
    """jan feb mar apr jun jul aug sep sept oct nov dec tab tbl ver nos chap sect"""
)
_NEVER_LAST = _words("e.g i.e incl excl esp eg ie")
# These may end a sentence, and are taken to do so only before a word that often opens one.
_SELDOM_LAST = _words("inc ltd corp co jr sr sp spp subsp var dept univ")
_OPENING_WORDS = _words(
    """a after all also although an and as at because both but each few for from he here how however
    if in it its many more most no none of on one only other our overall people she since so some
    that the their there these they this those to two we what when while with you"""
)
# A capital letter after one of these is an initial, as in "with S. Typhi", and not "vitamin D".
_BEFORE_AN_INITIAL = _words("against and by dr for from in mr mrs ms of or prof to with")
_SPECIES = _words(
    """albicans aureus coli difficile enterica enteritidis falciparum influenzae paratyphi
    pneumoniae pylori typhi typhimurium vivax"""
)
_DOMAINS = _words("com edu gov net org")


def prose_spans(text: str) -> list[tuple[int, int]]:
    """Return each sentence's start and end. Nothing but white space lies between sentences."""
    return [span for line in _LINE.finditer(text) for span in _in_line(text, *line.span())]


def prose_sentences(text: str) -> list[str]:
    """Return the sentences of a text. A line break always ends one."""
    return [text[start:end] for start, end in prose_spans(text)]


def _in_line(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    marker = _LIST_MARKER.match(text, start, end)
    for stop in _STOP.finditer(text, marker.end() if marker else start, end):
        *before, word = text[max(start, stop.start() - LOOK_BACK) : stop.start() + 1].split()
        is_joined = stop.end() == stop.start("next") and _lacks_a_space(word, stop["next"])
        is_spaced = stop["gap"] or is_joined
        if is_spaced and _is_last(before[-1] if before else "", word, stop["next"]):
            yield start, stop.start("gap")
            start = stop.end()
    yield start, end


def _lacks_a_space(word: str, following: str) -> bool:
    """Return whether a stop with no space after it is not that of "0.5", "Ph.D" or an address."""
    if following.lower() in _DOMAINS or re.search(r"://|www\.|@", word):
        return False
    if following in ("A", "I"):
        return bool(re.search(r"[a-z]{2}.$", word))
    is_abbreviation = following.isupper() and len(following) > 1 and re.search(r"[a-z]{3}.$", word)
    return following[0].isupper() and bool(following[1:2].islower() or is_abbreviation)


def _is_last(before: str, word: str, following: str) -> bool:
    """Return whether `word`, which has a stop, ends its sentence."""
    written = word.removesuffix(".").lstrip("\"'([\u2018\u201c")
    stem, opens = written.lower(), following.istitle() and following.lower() in _OPENING_WORDS
    if stem in _NEVER_LAST or (following[0].isdigit() and stem in _BEFORE_A_NUMBER):
        return False
    if stem in _SELDOM_LAST or _DOTTED.fullmatch(stem):
        return opens
    if len(written) == 1 and written.isupper() and following[0].isupper() and not opens:
        is_initial = before.lower().rstrip(".") in _BEFORE_AN_INITIAL or not before
        is_in_a_row = len(following) == 1 or re.fullmatch(r"[A-Z]\.", before)  # "J. R. Smith"
        if is_initial or is_in_a_row or word[0] == "(" or following.lower() in _SPECIES:
            return False
    return ends_sentence(word, following[:2])
