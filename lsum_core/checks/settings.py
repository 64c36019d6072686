"""The settings of the checks: a user's glossary, and an entailment model."""

import os
from typing import TYPE_CHECKING

from pydantic import Field

from lsum_core.settings import Settings

if TYPE_CHECKING:
    from lsum_core.models.folder import ModelFolder

ENTAILMENT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"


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
