"""Terms and their plain alternatives: a few of lsum's own, under the user's."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Self

from lsum_core.documents.columns import Columns, as_text
from lsum_core.documents.read import read_table
from lsum_core.errors import UserError
from lsum_core.storage import Location
from lsum_core.text.normalize import normalize
from lsum_core.text.span import Span

BUILT_IN = Path(__file__).with_name("glossary.csv")

_WORD = re.compile(r"[^\W_]+")

Key = tuple[str, ...]


@dataclass(frozen=True)
class Glossary:
    alternatives: Mapping[Key, str]

    @classmethod
    def load(cls, own: str | None = None) -> Self:
        return cls({**_built_in(), **(_read(Location.of(own)) if own else {})})

    @cached_property
    def _openings(self) -> set[Key]:
        return {key[:length] for key in self.alternatives for length in range(1, len(key) + 1)}

    def find(self, text: str) -> Iterator[tuple[Span, Key]]:
        """The longest term at each place."""
        words, at = list(_WORD.finditer(text)), 0
        while at < len(words):
            key: Key = ()
            longest: Key = ()
            while at + len(key) < len(words):
                word = words[at + len(key)]
                gap = text[words[at + len(key) - 1].end() : word.start()] if key else ""
                if gap.strip(" -'/") or (key := (*key, fold(word[0]))) not in self._openings:
                    break
                longest = key if key in self.alternatives else longest
            if longest:
                yield Span(words[at].start(), words[at + len(longest) - 1].end()), longest
            at += len(longest) or 1


def fold(word: str) -> str:
    """One spelling for singular and plural, British and American. "OR" is not "or"."""
    if word.removesuffix("s").isupper() and len(word.removesuffix("s")) > 1:
        return word.removesuffix("s")
    word = re.sub("[ao]e(?=[a-z]{2})", "e", word.lower()).replace("iz", "is")
    return (
        re.sub("ies$", "y", word) if word.endswith("ies") else re.sub("(?<=..[^siu])s$", "", word)
    )


@cache
def _built_in() -> dict[Key, str]:
    return _read(Location.of(BUILT_IN))


def _read(file: Location) -> dict[Key, str]:
    if not file.is_file():
        raise UserError(f"No such glossary: {file}")
    alternatives = {}
    for _, located, row in read_table(file, Columns(("term", "alternative"))):
        term, words = (normalize(as_text(row.get(located[r]))) for r in ("term", "alternative"))
        if key := tuple(map(fold, _WORD.findall(term))):
            alternatives[key] = words
            if term.isupper() and (len(key) > 1 or len(term) > 5):  # typed in capitals
                alternatives[tuple(fold(word.lower()) for word in key)] = words
    if not alternatives:
        raise UserError(f"{file} has no terms.")
    return alternatives
