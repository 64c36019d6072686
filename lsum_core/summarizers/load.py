"""A model's folder to its summarizer."""

from lsum_core.devices import best_device
from lsum_core.models import hub
from lsum_core.models.folder import ModelFolder
from lsum_core.models.settings import EngineSettings
from lsum_core.summarizers.kinds import kind_named
from lsum_core.summarizers.summarizer import Summarizer


def load_summarizer(folder: ModelFolder, settings: EngineSettings | None = None) -> Summarizer:
    kind, settings = kind_named(folder.card.kind), settings or EngineSettings()
    hub.require(kind.accepted, folder.config, folder.name)
    device = best_device(settings.device)
    method = kind.method(kind.load(folder), kind.tokenizer(folder), settings, device)
    return Summarizer(folder.card, method)
