"""Which documents are the same study: by id, by Cochrane review number, or by their text.

Texts are compared by a sample of their five-word phrases, chosen by hash so that any two texts
sample the same ones. A smaller sample goes into an index, and a text is compared with only those
few that it meets there. So the time is linear, and an excerpt matches its original too.
"""

import re
import string
from collections import Counter
from dataclasses import dataclass
from hashlib import blake2b
from typing import Literal, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from lsum_core.documents.document import Document

Reason = Literal["id", "review number", "text"]

PHRASE_WORDS = 5
SAMPLED, INDEXED = 2**32 // 4, 2**32 // 16  # A phrase is taken if its hash lies below.
NEAR_IDENTICAL = 0.7  # share of the shorter text's phrases; changing a word in 20 leaves 0.77
FEWEST_PHRASES = 6  # A text whose sample is smaller must match word for word.
BANDS, BINS_IN_A_BAND = 3, 8  # One band stays the same in 99% of texts with a typo mended.
CANDIDATES = 8  # A text is compared with at most this many others.

_REVIEW = re.compile(r"\b(?:CD|MR)\d{6}(?!\d)", re.I)
# Each file counts its rows anew, so such an id identifies no study.
_ROW_NUMBER = re.compile(r"(?i)((row|doc|item|id|sample|example|pair)[-_ ]?)?\d{1,6}|.*:\d+")
_DOI_PREFIX = re.compile(r"^(https?://(dx\.)?doi\.org/|doi: ?)")
_PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_MIXERS = np.array([0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D, 0x27D4EB2F, 0x165667B1], np.uint32)


def names_a_study(identifier: str) -> bool:
    return not _ROW_NUMBER.fullmatch(identifier)


def _hash(key: str | bytes) -> int:
    content = key.encode() if isinstance(key, str) else key
    return int.from_bytes(blake2b(content, digest_size=8).digest())


@dataclass(frozen=True)
class Sketch:
    """What identifies a document: its exact keys, and the hashes of a sample of its phrases."""

    keys: dict[str | bytes, Reason]
    phrases: NDArray[np.uint32]  # sorted

    @classmethod
    def of(cls, document: Document) -> Self:
        keys: dict[str | bytes, Reason] = {
            _DOI_PREFIX.sub("", each.casefold()): "id"
            for each in document.identifiers
            if names_a_study(each)
        }
        for review in _REVIEW.findall(" ".join((document.id, *document.identifiers))):
            keys[review.upper()] = "review number"  # CD000008.pub2 is a version of CD000008
        words = document.text.casefold().encode().translate(_PUNCTUATION).split()
        keys[blake2b(b" ".join(words) or document.text.encode(), digest_size=16).digest()] = "text"
        if len(words) < PHRASE_WORDS:
            return cls(keys, np.zeros(0, np.uint32))
        hashes = np.convolve(
            np.fromiter(map(crc32, words), np.uint32, len(words)), _MIXERS, "valid"
        )
        return cls(keys, np.unique(hashes[hashes < SAMPLED]))

    @property
    def words(self) -> bytes:
        """The hash of the text, without its case and its punctuation."""
        return next(key for key in self.keys if isinstance(key, bytes))

    @property
    def position(self) -> float:
        """A number from 0 to 1 that is the document's for good, and decides its split."""
        lasting = ("review number", "id", "text")
        return _hash(min(self.keys, key=lambda key: lasting.index(self.keys[key]))) / 2**64

    @property
    def hashes(self) -> list[int]:
        """A few hashes, of which a repeat of the document has at least one. Models store them.

        Beside the keys', each is of a band of the least phrases in several bins (MinHash).
        """
        least = np.full(bins := BANDS * BINS_IN_A_BAND, SAMPLED, "<u4")
        np.minimum.at(least, self.phrases % bins, self.phrases)
        bands = least.reshape(BANDS, -1)
        telling = bands[(bands < SAMPLED).sum(1) >= FEWEST_PHRASES]
        return [*map(_hash, self.keys), *(_hash(band.tobytes()) for band in telling)]


class DuplicateIndex:
    """An index of sketches, each with a label such as "test". It holds about 2 kB for each."""

    def __init__(self) -> None:
        self._first_with: dict[str | bytes | int, int] = {}  # by key, and by indexed phrase
        self._phrases: list[NDArray[np.uint32]] = []
        self._labels: list[str] = []

    def add(self, sketch: Sketch, label: str) -> None:
        number, count = len(self._labels), max(4, sketch.phrases.searchsorted(INDEXED))
        for key in (*sketch.keys, *sketch.phrases[:count].tolist()):
            self._first_with.setdefault(key, number)
        self._phrases.append(sketch.phrases)
        self._labels.append(label)

    def match(self, sketch: Sketch) -> tuple[str, Reason] | None:
        """Return the label of a document that this one repeats, and how they match, or None."""
        for key, reason in sketch.keys.items():
            if key in self._first_with:
                return self._labels[self._first_with[key]], reason
        phrases = set(sketch.phrases.tolist())
        met = Counter(self._first_with[each] for each in phrases if each in self._first_with)
        for number, _ in met.most_common(CANDIDATES):
            theirs = self._phrases[number]
            enough = max(FEWEST_PHRASES, NEAR_IDENTICAL * min(len(phrases), len(theirs)))
            if len(phrases.intersection(theirs.tolist())) >= enough:
                return self._labels[number], "text"
        return None
