"""The tables of terms, and a quick search for the longest of their phrases in a text."""

import csv
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from lsum_core.text.span import Span

# Both tables are model-written. A term is in them only if it has one sense in medicine.
REPLACEMENTS = Path(__file__).with_name("replacements.csv")
EXPLANATIONS = Path(__file__).with_name("explanations.csv")
LONGEST_TERM = 7  # words

# A hyphen or an apostrophe binds, so that "non-renal" and "infant's" are words of their own.
_WORD = re.compile(r"\w[\w'-]*")


@cache
def table(file: Path) -> dict[str, str]:
    """Return the plain words for each term, which is in lower case."""
    rows = list(csv.reader(file.read_text(encoding="utf-8").splitlines()))[1:]
    return {term: words for terms, words in rows for term in terms.split("|")}


def find(file: Path, text: str) -> Iterator[tuple[Span, str]]:
    """Yield the longest of a table's terms at each place in the text, with its plain words."""
    entries, words, done = table(file), list(_WORD.finditer(text)), 0
    for at, first in enumerate(words):
        for last in reversed(words[at : at + LONGEST_TERM] if first.start() >= done else []):
            if plain := entries.get(text[first.start() : last.end()].lower()):
                yield Span(first.start(), done := last.end()), plain
                break
