"""Yu et al.'s augmentation: copies of a source, in which some words give way to synonyms."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from lsum_core.errors import UserError
from lsum_core.objectives.synonyms import (
    Synonyms,
    files_of,
    find_source,
    nearest_words,
    read_synonyms,
)
from lsum_core.settings import Settings, fingerprint
from lsum_core.storage import Location
from lsum_core.text.polarity import NEGATIONS, OPPOSED

_NUMBERS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty
    ninety hundred thousand million billion trillion dozen half halve halves halved quarter once
    twice thrice single double doubled triple tripled first second third fourth fifth sixth seventh
    eighth ninth tenth eleventh twelfth hundredth thousandth percent minus pair couple"""
_NUMBER = re.compile(rf"(?:{'|'.join(_NUMBERS.split())})(?:s|ths?|fold)?|.*(?:tieths?|\d.*)")
_STOP_WORDS = """about above after again against all also although among and another any are because
    been before being below between both but can could did does doing down during each either every
    few fewer for from further had has have having her here hers him his how however into its itself
    just least less many may might more most much must off only onto other others our ours out over
    own per same shall she should since some such than that the their theirs them themselves then
    there therefore these they this those though through thus too toward towards under until upon
    very via was were what when where whereas whether which while who whom whose why will with
    within would yet you your"""
_KEPT = NEGATIONS | frozenset(_STOP_WORDS.split())
# Any word that may be a negated form. To keep too many does no harm.
_NEGATED = re.compile(r"(?:un|non|in|im|ir|il|dis|anti|asym|atyp|mis).{3,}|.+less(?:ly|ness)?")
_PLAIN = re.compile(r"([(\[\"\u201c]*)([A-Za-z][a-z]{2,})([.,;:?!)\]\"\u201d]*)")
_TOKEN = re.compile(r"\S+")


class AugmentSettings(Settings):
    synonyms: str | None = None  # a list, or WordNet's folder
    vectors: str | None = None  # GloVe's text file, for the words that have no synonym
    copies: int = Field(default=9, ge=1, le=100)  # in addition to the original
    share: float = Field(default=1 / 9, gt=0, le=1)  # the share of words that are replaced

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not (self.synonyms or self.vectors):
            raise ValueError("give synonyms, vectors or both")
        return self

    def sources(self) -> list[Location | None]:
        return [find_source(path) if path else None for path in (self.synonyms, self.vectors)]

    def digest(self) -> str:
        """Return a fingerprint that hashes the files' content, so that they may be moved."""
        digests = [file.sha256() for each in self.sources() if each for file in files_of(each)]
        return fingerprint(digests, self.copies, self.share)


@dataclass(frozen=True)
class Augmenter:
    synonyms: Synonyms
    copies: int
    share: float

    @classmethod
    def for_texts(cls, texts: Iterable[str], settings: AugmentSettings) -> Self:
        words = {found[2].lower() for text in texts for _, found in _replaceable(text.split())}
        listed, vectors = settings.sources()
        known = read_synonyms(listed) if listed else {}
        synonyms = {
            word: [other for other in known.get(word, ()) if may_replace(word, other)]
            for word in words
        }
        if vectors:
            synonyms |= nearest_words(vectors, {w for w in words if not synonyms[w]}, may_replace)
        if not (synonyms := {word: others for word, others in synonyms.items() if others}):
            raise UserError(f"{listed or vectors} has a synonym for no word of the training data.")
        return cls(synonyms, settings.copies, settings.share)

    def variants(self, text: str) -> Iterator[str]:
        """Yield the text's copies. They depend on the text alone, so any worker makes the same."""
        rng = np.random.default_rng(int(fingerprint(text), 16))
        tokens = text.split()
        choices = [(at, f) for at, f in _replaceable(tokens) if f[2].lower() in self.synonyms]
        count = min(len(choices), max(1, round(self.share * len(tokens))))
        layout = _TOKEN.sub("{}", text)
        for _ in range(self.copies):
            changed = list(tokens)
            for choice in rng.choice(len(choices), count, replace=False):
                at, found = choices[choice]
                before, word, after = found.groups()
                other = str(rng.choice(self.synonyms[word.lower()]))
                changed[at] = before + (other if word.islower() else other.capitalize()) + after
            yield layout.format(*changed)


def may_replace(word: str, other: str) -> bool:
    """Return whether `other` brings in no number or negation, as "unsafe" for "safe" would."""
    parts = re.split(r"[ -]", other)
    return word != other and all(part.isalpha() and not _is_kept(part) for part in parts)


def _replaceable(tokens: list[str]) -> Iterator[tuple[int, re.Match[str]]]:
    """Yield the tokens that may change. One after a number stays, since it may be its unit."""
    for at, (before, token) in enumerate(zip(["", *tokens], tokens, strict=False)):
        found = _PLAIN.fullmatch(token)
        counted = any(map(_NUMBER.fullmatch, re.findall(r"\w+", before.lower())))
        if found and not counted and not _is_kept(found[2].lower()):
            yield at, found


def _is_kept(word: str) -> bool:
    # Opposed words are kept because in GloVe their nearest neighbour is usually their opposite.
    return word in _KEPT or any(kind.fullmatch(word) for kind in (_NUMBER, _NEGATED, OPPOSED))
