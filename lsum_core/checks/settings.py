"""The settings of the checks: a user's glossary, and an entailment model."""

import os

from pydantic import Field

from lsum_core.settings import Settings

ENTAILMENT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"


def default_entailment() -> str:
    """Return the entailment model that is used where none is named."""
    return os.environ.get("LSUM_ENTAILMENT_MODEL") or ENTAILMENT_MODEL


def find_entailment(name: str) -> str:
    """Return the URI of an entailment model, which is downloaded if it is not on this machine."""
    from lsum_core.models.folder import open_model

    return open_model(name, "bart").uri


class CheckSettings(Settings):
    glossary: str | None = None  # a table of terms and their plain alternatives
    entailment: str | None = Field(default_factory=default_entailment)  # None keeps the rules alone
