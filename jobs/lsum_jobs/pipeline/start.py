"""What a recipe's first stage starts from."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from lsum_core.models.folder import ModelFolder, open_model
from lsum_core.settings import fingerprint
from lsum_core.storage import Location
from lsum_core.text.words import POSITIONS, Words
from lsum_jobs.data.corpus import Corpus
from lsum_jobs.recipes.schema import Recipe


@dataclass(frozen=True)
class Untrained:
    """The pointer-generator has no checkpoint: only the words of its training data."""

    words: Words
    name = "random weights"
    uri = ""
    positions = POSITIONS

    @property
    def digest(self) -> str:
        return fingerprint(self.words.vocabulary)


Start = ModelFolder | Untrained


def open_start(recipe: Recipe, corpora: Mapping[str, Corpus]) -> Start:
    if recipe.model is not None:
        return open_model(os.path.expandvars(recipe.model), recipe.architecture)
    documents = (document for corpus in corpora.values() for document in corpus.documents())
    texts = (text for document in documents for text in (document.text, document.summary))
    return Untrained(Words.commonest(texts, recipe.pointer.vocabulary))


def copy_of_start(start: Start, store: Location) -> Location | None:
    """Where a starting model on this machine's disk goes, for nodes that share only the store."""
    on_this_disk = isinstance(start, ModelFolder) and start.name == str(start.path)
    return store / "start" / start.digest if on_this_disk and not store.is_local else None
