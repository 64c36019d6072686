"""The settings of a stage that shape its examples, its model and its loss."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from lsum_core.models.settings import MethodName
from lsum_core.objectives.denoise import NoiseSettings
from lsum_core.settings import Settings
from lsum_core.text.prompts import GRADE, WORDS, Prompt

Proportion = Annotated[float, Field(ge=0, lt=1)]


class ObjectiveSettings(Settings):
    objective: Literal["summarize", "denoise", "extract", "verify"]
    method: MethodName = "whole"
    label_smoothing: Proportion = 0.1
    dropout: Proportion = 0.1
    attention_dropout: Proportion = 0.0
    activation_dropout: Proportion = 0.0
    extractive_weight: float = Field(default=0.0, ge=0)
    # The classifier reads the mean of a sentence's states, or as in the paper that at its <s>.
    extractive_pooling: Literal["mean", "marker"] = "mean"
    controls: bool = False  # Learn to write at a given grade and length.
    prompt: Prompt | None = None  # BART takes none.
    coverage_weight: float = Field(default=1.0, ge=0)  # This is the pointer-generator's.
    max_target_tokens: int = Field(default=1024, ge=4)
    noise: NoiseSettings = NoiseSettings()

    @model_validator(mode="after")
    def _fits_the_objective(self) -> Self:
        if self.objective != "denoise" and self.noise.chosen():
            raise ValueError("noise is for the denoise objective")
        for key in ("extractive_weight", "controls", "method", "prompt"):
            if self.objective != "summarize" and key in self.chosen():
                raise ValueError(f"{key} is for the summarize objective")
        if self.controls and self.method == "sentences":
            raise ValueError("controls is for method: whole; set it to false")
        if not self.controls and any(place in (self.prompt or "") for place in (WORDS, GRADE)):
            raise ValueError(f"a prompt with {WORDS} or {GRADE} needs controls: true")
        if self.extractive_pooling == "marker" and self.method == "sentences":
            raise ValueError("the planner of method: sentences needs extractive_pooling: mean")
        return self

    @property
    def has_summaries(self) -> bool:
        """Whether the stage's model writes summaries, which validation can score."""
        return self.objective in ("summarize", "extract")

    @property
    def label_weight(self) -> float:
        """The weight of the loss on the sentences' labels."""
        return 1.0 if self.objective == "extract" else self.extractive_weight
