"""The settings of the checks: a user's glossary, and an entailment model."""

from lsum_core.settings import Settings

ENTAILMENT_MODEL = "facebook/bart-large-mnli"


class CheckSettings(Settings):
    glossary: str | None = None  # a table of terms and their plain alternatives
    entailment: str | None = None  # the model that looks for contradictions
