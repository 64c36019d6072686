"""Terms and their plain alternatives: a few of lsum's own, which the user's override."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Self

from lsum_core.checks.words import commonness
from lsum_core.documents.columns import Columns, cell_string, cell_text
from lsum_core.documents.read import read_table
from lsum_core.errors import UserError
from lsum_core.storage import Location
from lsum_core.text.span import Span

BUILT_IN = Path(__file__).with_name("glossary.csv")
EVERYDAY = 4  # A word of this Zipf frequency is an abbreviation if in capitals: OR, MAP.
FUNCTION_WORD = 6  # A term in capitals never matches a lower-case word of this Zipf frequency.
LONGEST_ACRONYM = 5  # letters

_ROLES = ("term", "alternative")
_FOLDS = {
    "[ao]e(?=[a-rt-z]|s.)": "e",  # oedema
    "(?<=[iy])z": "s",
    "ies?$": "y",
    "(?<=....)sis$": "se",
    "(?<=..[^siu])s$": "",
    "(?<=..[shx])e$": "",  # what is left of "viruses" and "rashes"
    "(?<=...)our$": "or",
    "(?<=[bt])re$": "er",
}.items()
_WORD = re.compile(r"[^\W_]+")

Key = tuple[str, ...]


@dataclass(frozen=True)
class Glossary:
    alternatives: Mapping[Key, str]
    own: frozenset[Key] = frozenset()  # the user's terms that have one entry

    @classmethod
    def load(cls, own: str | None = None) -> Self:
        users = _read(Location.of(own)) if own else {}
        last = {key: entries[-1] for key, entries in (_built_in() | users).items()}
        return cls(last, frozenset(key for key in users if len(set(users[key])) == 1))

    @cached_property
    def _prefixes(self) -> set[Key]:
        return {key[:length] for key in self.alternatives for length in range(1, len(key) + 1)}

    def find(self, text: str) -> Iterator[tuple[Span, Key]]:
        """Yield the span and the key of the longest term at each place in the text."""
        words, at = list(_WORD.finditer(text)), 0
        while at < len(words):
            key: Key = ()
            longest: Key = ()
            while at + len(key) < len(words):
                word = words[at + len(key)]
                gap = text[words[at + len(key) - 1].end() : word.start()] if key else ""
                inside = " -'/+." if key and len(key[-1]) < 3 else " -'/+"  # "E. coli"
                if (
                    gap.strip(inside)
                    or (key := (*key, fold_spelling(word[0]))) not in self._prefixes
                ):
                    break
                longest = key if key in self.alternatives else longest
            if longest:
                yield Span(words[at].start(), words[at + len(longest) - 1].end()), longest
            at += len(longest) or 1

    def find_own(self, text: str) -> Iterator[tuple[Span, str]]:
        """Yield the user's terms that can have only one sense, each with its plain words."""
        for span, key in self.find(text) if self.own else ():
            is_rare = commonness(span.of(text).lower()) < EVERYDAY
            if key in self.own and is_rare and self.alternatives[key]:
                yield span, self.alternatives[key]


@lru_cache(maxsize=1 << 16)
def fold_spelling(word: str) -> str:
    """Return one spelling for singular and plural, British and American. "OR" is not "or"."""
    if len(letters := word.removesuffix("s")) > 1 and letters.isupper():
        if commonness(letters.lower()) >= EVERYDAY:
            return letters
        word = letters
    word = word.lower()
    for pattern, instead in _FOLDS:
        word = re.sub(pattern, instead, word)
    return word


@cache
def _built_in() -> dict[Key, list[str]]:
    return _read(Location.of(BUILT_IN))


def _read(file: Location) -> dict[Key, list[str]]:
    if not file.is_file():
        raise UserError(f"No such glossary: {file}")
    rows = read_table(file, Columns(_ROLES))
    entries = [
        [cell_text(cell_string(row.get(at[role]))) for role in _ROLES] for _, at, row in rows
    ]
    terms = [term for term, _ in entries]
    in_capitals = "".join(terms).isupper() and any(len(term) > LONGEST_ACRONYM for term in terms)
    alternatives: dict[Key, list[str]] = {}
    for term, words in entries:
        for name in _names(term):
            is_a_word = name.isupper() and (in_capitals or len(name) > LONGEST_ACRONYM)
            is_uncommon = commonness(name) < FUNCTION_WORD
            for each in (name, name.lower()) if is_a_word and is_uncommon else (name,):
                if key := tuple(map(fold_spelling, _WORD.findall(each))):
                    alternatives.setdefault(key, []).append(words)
    if not alternatives:
        raise UserError(f"{file} has no terms.")
    return alternatives


def _names(term: str) -> list[str]:
    """Return each name in an entry such as "body mass index (BMI)" or "acne/spots"."""
    outside = re.sub(r" \(.*?\)", "", term)
    listed = re.split(", |; |/", outside)
    abbreviations = re.findall(r" \(([A-Z]{2}\w*)\)", term)
    return [outside, *abbreviations, *(listed if min(map(len, listed)) > 3 else ())]
