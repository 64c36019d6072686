"""All that a worker needs to train one stage."""

from dataclasses import dataclass

from lsum_core.documents.document import Document
from lsum_core.models.baselines.settings import ExtractorSettings, PointerSettings
from lsum_core.models.settings import DecodingSettings
from lsum_core.objectives.bart import Objective
from lsum_core.storage import Location
from lsum_core.training.settings import StageSettings
from lsum_core.training.store import StageStore


@dataclass(frozen=True)
class StageJob:
    name: str
    settings: StageSettings
    steps: int
    seed: int
    objective: Objective
    decoding: DecodingSettings
    training_cache: Location
    validation_documents: tuple[Document, ...]
    model: str  # the recipe's starting model, as this cluster's nodes can open it
    previous: StageStore | None  # the stage whose weights this one starts from
    store: StageStore
    shape: ExtractorSettings | PointerSettings | None = None  # of a baseline
