"""The settings of the checks: a user's glossary, and an entailment model."""

import os
from typing import TYPE_CHECKING

from pydantic import Field

from lsum_core.errors import UserError
from lsum_core.settings import Settings

if TYPE_CHECKING:
    from lsum_core.models.folder import ModelFolder

ENTAILMENT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"

_ENTAILS = {"entailment", "entails", "entailed", "supports", "supported", "consistent"}
_CONTRADICTS = {"contradiction", "contradicts", "contradicted", "refutes", "refuted"}


def default_entailment() -> str:
    """Return the entailment model that is used where none is named."""
    return os.environ.get("LSUM_ENTAILMENT_MODEL") or ENTAILMENT_MODEL


class CheckSettings(Settings):
    glossary: str | None = None  # a table of terms and their plain alternatives
    entailment: str | None = Field(default_factory=default_entailment)  # None keeps the rules alone


def find_entailment(name: str) -> "ModelFolder":
    """Return an entailment model's folder, which is downloaded at its first use."""
    from lsum_core.models.folder import open_model

    return open_model(name)


def entailment_classes(folder: "ModelFolder") -> tuple[int, int | None]:
    """Return the indices of entailment and contradiction, by the names of a model's labels."""
    labels = {str(v).lower(): int(k) for k, v in (folder.config.get("id2label") or {}).items()}
    entails, contradicts = (
        next((labels[label] for label in labels if label in names), None)
        for names in (_ENTAILS, _CONTRADICTS)
    )
    if entails is None:
        raise UserError(
            f"{folder.name} is not an entailment model: no label under id2label in its "
            "config.json is 'entailment' or 'supported'."
        )
    return entails, contradicts
