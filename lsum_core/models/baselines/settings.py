"""The shapes of the two trained baselines of Guo et al."""

from pydantic import Field

from lsum_core.settings import Settings

SENTENCES = 3  # BertSumExt picks this many.


class ExtractorSettings(Settings):
    """BertSumExt's layers between sentences, which are as wide as its BERT."""

    layers: int = Field(default=2, ge=1)
    heads: int = Field(default=8, ge=1)
    inner: int = Field(default=2048, ge=1)


class PointerSettings(Settings):
    vocabulary: int = Field(default=50_000, ge=1)  # The commonest words in training.
    embedding: int = Field(default=128, ge=1)
    hidden: int = Field(default=256, ge=1)
