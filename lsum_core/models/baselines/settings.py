"""The shapes of the two trained baselines of Guo et al."""

from typing import Literal

from pydantic import Field

from lsum_core.settings import Settings

Kind = Literal["bart", "bert-extractive", "pointer-generator"]

SENTENCES = 3  # that BertSumExt picks


class ExtractorSettings(Settings):
    """BertSumExt's layers between sentences, which are as wide as its BERT."""

    layers: int = Field(default=2, ge=1)
    heads: int = Field(default=8, ge=1)
    inner: int = Field(default=2048, ge=1)


class PointerSettings(Settings):
    vocabulary: int = Field(default=50_000, ge=1)  # the training data's commonest words
    embedding: int = Field(default=128, ge=1)
    hidden: int = Field(default=256, ge=1)
