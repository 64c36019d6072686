"""Where augmentation finds a word's replacements: in a list or WordNet, or else in GloVe."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from itertools import islice

import numpy as np

from lsum_core.documents.streams import lines_of, refusing_malformed
from lsum_core.errors import UserError
from lsum_core.storage import Location

Synonyms = dict[str, list[str]]  # by a word in lower case

PARTS_OF_SPEECH = ("noun", "verb", "adj", "adv")
NEIGHBOURS = 10  # how many of a word's nearest neighbours are tried
CANDIDATES = 100_000  # GloVe lists its words by frequency, and later ones are mostly names.
WORDS_AT_ONCE = 256  # the words whose cosines with all candidates are held together
_NUMERAL = re.compile(r"-?[\d.]+(e[-+]?\d+)?( |$)")


def find_source(path: str) -> Location:
    found = Location.of(path := os.path.expandvars(path)).matches()
    if len(found) > 1:
        raise UserError(f"{path} could be {found[0].name} or {found[1].name}. Name one of them.")
    if not found:
        raise UserError(f"No such file: {path}. Correct augment.synonyms or augment.vectors.")
    return found[0]


def files_of(source: Location) -> list[Location]:
    """Return the source if it is a file, or the files of WordNet's database if it is a folder."""
    wordnet = (source / f"{kind}.{part}" for part in PARTS_OF_SPEECH for kind in ("index", "data"))
    files = list(wordnet) if source.is_folder() else [source]
    for file in files:
        if not file.is_file():
            raise UserError(f"No such file: {file}. A folder must hold WordNet's database.")
    return files


def read_synonyms(source: Location) -> Synonyms:
    return _wordnet(source) if source.is_folder() else _listed(source)


def _listed(file: Location) -> Synonyms:
    """Read a file in which each line has a word and then its synonyms."""
    synonyms: Synonyms = {}
    for line in lines_of(file):
        parts = re.split(r"[,;\t|]", line.strip())
        cells = (" ".join(part.replace('"', "").split()) for part in parts)
        word, *others = [cell.lower() for cell in cells if cell] or [""]
        if others:
            synonyms.setdefault(word, []).extend(others)
    if not synonyms:
        raise UserError(f"{file} lists no synonyms. Write a line such as: big, large, great")
    return synonyms


def _wordnet(folder: Location) -> Synonyms:
    """Read the synonyms of each word's commonest sense, in its commonest part of speech."""
    senses: dict[str, tuple[int, list[str]]] = {}
    for part in PARTS_OF_SPEECH:
        with refusing_malformed(folder, "WordNet database"):
            synsets = {
                offset: [re.sub(r"\(\w+\)$", "", word) for word in rest[: 2 * int(count, 16) : 2]]
                for offset, _, _, count, *rest in _entries(folder / f"data.{part}")
            }
            for word, _, count, *rest in _entries(folder / f"index.{part}"):
                attested, commonest = rest[-int(count) - 1 :][:2]
                if word not in senses or int(attested) > senses[word][0]:
                    senses[word] = int(attested), synsets[commonest]
    return {
        word: [other.replace("_", " ") for other in synset if other.islower()]
        for word, (_, synset) in senses.items()
    }


def _entries(file: Location) -> Iterator[list[str]]:
    return (line.split() for line in lines_of(file) if line[:1].strip())  # The licence is indented.


def nearest_words(
    file: Location, words: Collection[str], allowed: Callable[[str, str], bool]
) -> Synonyms:
    """Return the nearest allowed neighbour by cosine, for each of `words` that has a vector."""
    names, rows = [], []
    with refusing_malformed(file, "file of GloVe vectors"):
        for number, line in enumerate(filter(str.strip, lines_of(file))):
            name, _, numbers = line.strip().partition(" ")
            one_word = name.isalpha() and name.islower() and _NUMERAL.match(numbers)  # not "at 1/2"
            if one_word and (number < CANDIDATES or name in words):
                names.append(name)
                rows.append(np.array(numbers.split(), np.float32))
        vectors = np.stack(rows)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)

    wanted = (number for number, name in enumerate(names) if name in words)
    count, nearest = min(NEIGHBOURS + 1, len(names)), {}
    while block := list(islice(wanted, WORDS_AT_ONCE)):
        for number, cosines in zip(block, vectors[block] @ vectors.T, strict=True):
            close = np.argpartition(-cosines, count - 1)[:count]
            others = (names[other] for other in close[np.argsort(-cosines[close], kind="stable")])
            nearest[names[number]] = [w for w in others if allowed(names[number], w)][:1]
    return nearest
