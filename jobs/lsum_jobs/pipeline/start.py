"""What a recipe's first stage starts from."""

import os
from collections.abc import Mapping

from lsum_core.models.folder import ModelFolder, open_model
from lsum_core.storage import Location
from lsum_core.summarizers.kinds.base import Start
from lsum_jobs.data.corpus import Corpus
from lsum_jobs.recipes.schema import Recipe


def open_start(recipe: Recipe, corpora: Mapping[str, Corpus]) -> Start:
    if recipe.model is not None:
        return open_model(os.path.expandvars(recipe.model), recipe.model_kind.accepted)
    documents = (document for corpus in corpora.values() for document in corpus.documents())
    texts = (text for document in documents for text in (document.text, document.summary))
    return recipe.model_kind.random_start(texts, recipe.kind_settings)


def copy_of_start(start: Start, store: Location) -> Location | None:
    """Return where to copy a model on this machine's disk, if the nodes share only the store."""
    on_this_disk = isinstance(start, ModelFolder) and start.name == str(start.path)
    return store / "start" / start.digest if on_this_disk and not store.is_local else None
