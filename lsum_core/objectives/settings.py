"""The settings of a stage that shape its examples, its model and its loss."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from lsum_core.objectives.denoise import NoiseSettings
from lsum_core.settings import Settings

Proportion = Annotated[float, Field(ge=0, lt=1)]


class ObjectiveSettings(Settings):
    objective: Literal["summarize", "denoise", "extract"]
    label_smoothing: Proportion = 0.1
    dropout: Proportion = 0.1
    attention_dropout: Proportion = 0.0
    activation_dropout: Proportion = 0.0
    extractive_weight: float = Field(default=0.0, ge=0)
    controls: bool = False  # Learn to write at a given grade and length.
    coverage_weight: float = Field(default=1.0, ge=0)  # This is the pointer-generator's.
    max_target_tokens: int = Field(default=1024, ge=4)
    noise: NoiseSettings = NoiseSettings()

    @model_validator(mode="after")
    def _fits_the_objective(self) -> Self:
        if self.objective != "denoise" and self.noise.chosen():
            raise ValueError("noise is for the denoise objective")
        for key in ("extractive_weight", "controls"):
            if self.objective != "summarize" and getattr(self, key):
                raise ValueError(f"{key} is for the summarize objective")
        return self

    @property
    def label_weight(self) -> float:
        """The weight of the loss on the sentences' labels."""
        return 1.0 if self.objective == "extract" else self.extractive_weight
