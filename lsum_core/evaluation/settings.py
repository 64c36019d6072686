"""The models that score summaries: which a user asks for, and which can be had."""

import logging
import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from lsum_core.checks.settings import ENTAILMENT_MODEL, default_entailment, find_entailment
from lsum_core.errors import UserError
from lsum_core.metrics.scores import BY_THE_CHECK
from lsum_core.models.folder import ModelFolder, open_model
from lsum_core.settings import Settings
from lsum_core.storage import Location, without_credentials

log = logging.getLogger(__name__)

BERTSCORE_MODEL = "FacebookAI/roberta-large"
# The layers that BERTScore's authors found best, by a model's type and its number of layers.
BERTSCORE_LAYERS = {
    "roberta": {24: 17, 12: 10, 6: 5},
    "bert": {24: 18, 12: 9},
    "distilbert": {6: 5},
}


def bertscore_layer(folder: ModelFolder) -> int:
    """Return the layer that BERTScore compares, which for an unusual depth is the last."""
    config = folder.config
    if (layers := BERTSCORE_LAYERS.get(str(kind := config.get("model_type")))) is None:
        raise UserError(
            f"{folder.name} is a {kind!r} model, and BERTScore needs one of "
            f"{', '.join(BERTSCORE_LAYERS)}, such as {BERTSCORE_MODEL}."
        )
    depth = config.get("num_hidden_layers") or config.get("n_layers") or 12
    return layers.get(depth, depth)


@dataclass(frozen=True)
class ScoringModels:
    """The models' names, which mean the same on every node. None leaves a model out."""

    entailment: str | None = None
    bertscore: str | None = None
    unavailable: tuple[str, ...] = ()  # the default models that could not be downloaded

    @property
    def names(self) -> list[str]:
        return [name for name in (self.entailment, self.bertscore) if name]

    def needed_for(self, measures: Collection[str]) -> "ScoringModels":
        return ScoringModels(
            self.entailment if any(key in BY_THE_CHECK for key in measures) else None,
            self.bertscore if "bertscore" in measures else None,
        )

    def without_defaults(self) -> "ScoringModels":
        return ScoringModels(
            None if self.entailment == ENTAILMENT_MODEL else self.entailment,
            None if self.bertscore == BERTSCORE_MODEL else self.bertscore,
        )

    def fetch(self) -> None:
        """Download the models, or raise a `UserError`."""
        if self.entailment:
            find_entailment(self.entailment)
        if self.bertscore:
            bertscore_layer(open_model(self.bertscore))

    def at_hand(self) -> Self:
        """Download the models, and return them without any default that is out of reach."""
        self.without_defaults().fetch()
        models = self
        for role, default in {"entailment": ENTAILMENT_MODEL, "bertscore": BERTSCORE_MODEL}.items():
            if getattr(self, role) == default:
                try:
                    open_model(default)
                except UserError:
                    log.warning("%s cannot be downloaded, so scoring goes on without it.", default)
                    gone: dict[str, Any] = {role: None}
                    models = replace(models, unavailable=(*models.unavailable, default), **gone)
        return models

    def record(self) -> dict[str, Any]:
        """Return what an evaluation stores of the models."""
        return {
            "entailment_model": self.entailment and without_credentials(self.entailment),
            "bertscore_model": self.bertscore and without_credentials(self.bertscore),
            "bertscore_layer": self.bertscore and bertscore_layer(open_model(self.bertscore)),
        }


NO_MODELS = ScoringModels()


class ScoringSettings(Settings):
    entailment: bool = True  # Without it, the check has only its rules.
    entailment_model: str | None = None
    bertscore: bool = True
    bertscore_model: str | None = None

    def models(self) -> ScoringModels:
        """Name the models. Call it on the driver, since Ray's workers lack its environment."""
        entailment = self.entailment_model or default_entailment()
        encoder = self.bertscore_model or os.environ.get("LSUM_BERTSCORE_MODEL") or BERTSCORE_MODEL
        return ScoringModels(
            _from_anywhere(entailment) if self.entailment else None,
            _from_anywhere(encoder) if self.bertscore else None,
        )


def _from_anywhere(model: str) -> str:
    """Return a folder's absolute path, or a Hub name or a URI as it is."""
    model = os.path.expandvars(model)
    return Location.of(model).uri if Path(model).is_dir() else model
