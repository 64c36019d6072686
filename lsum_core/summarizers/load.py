"""A model's folder to its summarizer."""

from lsum_core.models.folder import ModelFolder
from lsum_core.models.settings import EngineSettings
from lsum_core.summarizers.kinds import kind_named
from lsum_core.summarizers.summarizer import Summarizer


def load_summarizer(folder: ModelFolder, settings: EngineSettings | None = None) -> Summarizer:
    method = kind_named(folder.card.kind).open(folder, settings or EngineSettings())
    return Summarizer(folder.card, method)
