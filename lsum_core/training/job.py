"""All that a worker needs to train one stage."""

from dataclasses import dataclass

from lsum_core.documents.document import Document
from lsum_core.evaluation.settings import NO_MODELS, ScoringModels
from lsum_core.models.settings import DecodingSettings
from lsum_core.objectives.objective import Objective
from lsum_core.settings import Settings
from lsum_core.storage import Location
from lsum_core.summarizers.kinds.base import ModelKind
from lsum_core.training.settings import StageSettings
from lsum_core.training.store import StageStore


@dataclass(frozen=True)
class StageJob:
    name: str
    settings: StageSettings
    steps: int | None  # If a document may give several examples, only the cache can tell.
    seed: int
    objective: Objective
    decoding: DecodingSettings
    training_cache: Location
    validation_documents: tuple[Document, ...]
    model: str  # The recipe's starting model, at a place that the cluster's nodes can open.
    previous: StageStore | None  # This stage starts from that one's weights.
    store: StageStore
    kind: ModelKind
    kind_settings: Settings | None = None  # The recipe's section for that kind, if it has one.
    scoring: ScoringModels = NO_MODELS  # The models that its choice of a checkpoint needs.
    most_written: int | None = None  # The model has positions for this many tokens of a summary.

    def total_steps(self) -> int:
        """Return the stage's updates. The cache must be there, unless they were known before."""
        manifest = {} if self.steps else self.training_cache.manifest() or {}
        return self.steps or self.settings.total_steps(manifest.get("examples", 0))
