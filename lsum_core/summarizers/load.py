"""A model's folder to its summarizer."""

from lsum_core.models.folder import ModelFolder
from lsum_core.models.settings import EngineSettings
from lsum_core.summarizers.kinds import kind_named
from lsum_core.summarizers.summarizer import Summarizer


def load_summarizer(folder: ModelFolder, settings: EngineSettings | None = None) -> Summarizer:
    kind, settings = kind_named(folder.card.kind), settings or EngineSettings()
    kind.require_supported(folder.card.decoding, settings)
    return Summarizer(folder.card, kind.open(folder, settings))
