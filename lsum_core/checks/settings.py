"""What the checks are given, beyond the two texts."""

from lsum_core.settings import Settings

ENTAILMENT_MODEL = "facebook/bart-large-mnli"


class CheckSettings(Settings):
    glossary: str | None = None  # a table of terms and their plain alternatives
    entailment: str | None = None  # the model that looks for contradictions
