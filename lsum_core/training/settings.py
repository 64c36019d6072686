"""What a stage learns (`StageSettings`), and how the hardware is used (`ComputeSettings`).

The first kind is in a stage's fingerprint. The second changes the speed but not the objective,
and may change between a stop and a resume.
"""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from lsum_core.objectives.denoise import NoiseSettings
from lsum_core.settings import Settings

Proportion = Annotated[float, Field(ge=0, lt=1)]

# A pass frees and takes again gigabytes of tensors. In 4 KiB pages, a CPU worker spends a tenth of
# its time on page faults. PyTorch reads this once, before its first tensor.
HUGE_PAGES = {"THP_MEM_ALLOC_ENABLE": "1"}


class OptimizerSettings(Settings):
    """AdamW."""

    learning_rate: float = Field(default=3e-5, gt=0)  # the peak
    schedule: Literal["linear", "noam", "constant"] = "linear"
    warmup: float = Field(default=0.06, ge=0)  # updates, or below 1 a share of the stage
    betas: tuple[Proportion, Proportion] = (0.9, 0.999)
    epsilon: float = Field(default=1e-8, gt=0)
    weight_decay: float = Field(default=0.01, ge=0)
    clip: float = Field(default=1.0, ge=0)  # the gradient's norm; 0 turns clipping off


class ValidationSettings(Settings):
    rows: int = Field(default=64, ge=1)  # give the loss
    decoded: int = Field(default=16, ge=0)  # of those, are summarised and scored
    times: int = Field(default=4, ge=1)  # evenly spaced, the last at the stage's end
    best: Literal["loss", "rouge1"] = "loss"
    patience: int | None = Field(default=None, ge=1)  # validations with no gain that end the stage

    @model_validator(mode="after")
    def _decodes_what_it_needs(self) -> Self:
        if self.best == "rouge1" and not self.decoded:
            raise ValueError("best: rouge1 needs some decoded rows")
        if "decoded" in self.chosen() and self.decoded > self.rows:
            raise ValueError(f"decoded is {self.decoded}, so rows must be at least that")
        return self


class StageSettings(Settings):
    objective: Literal["summarize", "denoise", "extract"]
    epochs: float = Field(default=1.0, gt=0)
    steps: int | None = Field(default=None, ge=1)  # updates; overrides epochs
    batch_size: int = Field(default=8, ge=1)  # examples an update, over all workers
    optimizer: OptimizerSettings = OptimizerSettings()
    label_smoothing: Proportion = 0.1
    dropout: Proportion = 0.1
    attention_dropout: Proportion = 0.0
    activation_dropout: Proportion = 0.0
    extractive_weight: float = Field(default=0.0, ge=0)
    controls: bool = False  # learn to write at a given grade and length
    coverage_weight: float = Field(default=1.0, ge=0)  # the pointer-generator's
    max_target_tokens: int = Field(default=1024, ge=4)
    noise: NoiseSettings = NoiseSettings()
    validation: ValidationSettings = ValidationSettings()

    @model_validator(mode="after")
    def _fits_the_objective(self) -> Self:
        if self.objective != "denoise" and self.noise.chosen():
            raise ValueError("noise is for the denoise objective")
        if self.objective != "summarize" and self.extractive_weight:
            raise ValueError("extractive_weight is for the summarize objective")
        if self.objective != "summarize" and self.controls:
            raise ValueError("controls is for the summarize objective")
        if self.objective == "denoise" and self.validation.best == "rouge1":
            raise ValueError("a denoise stage has no summaries to choose by rouge1")
        return self

    @property
    def label_weight(self) -> float:
        """Of the loss on the sentences' labels."""
        return 1.0 if self.objective == "extract" else self.extractive_weight

    def total_steps(self, rows: int) -> int:
        return self.steps or math.ceil(self.epochs * math.ceil(rows / self.batch_size))


class ComputeSettings(Settings):
    zero_stage: int | None = Field(default=None, ge=0, le=3)  # None: 1, where it saves anything
    offload_optimizer: bool = False
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    micro_batch_tokens: int | None = Field(default=None, ge=1)  # None: what fits the device
    gradient_checkpointing: bool = False
    checkpoint_minutes: float = Field(default=10.0, ge=0)  # besides the one at each validation

    @model_validator(mode="after")
    def _offload_needs_zero(self) -> Self:
        if self.offload_optimizer and self.zero_stage == 0:
            raise ValueError("offload_optimizer needs zero_stage 1, 2 or 3")
        return self
