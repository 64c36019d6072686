"""What a stage learns (`StageSettings`), and how the hardware is used (`ComputeSettings`).

The first kind is in a stage's fingerprint. The second changes the speed but not the objective,
and may change between a stop and a resume.
"""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from lsum_core.metrics.goal import Goal, GoalText
from lsum_core.objectives.settings import ObjectiveSettings, Proportion
from lsum_core.settings import Settings

# A pass frees and takes again gigabytes of tensors. In 4 KiB pages, a CPU worker spends a tenth of
# its time on page faults. PyTorch reads this once, before its first tensor.
HUGE_PAGES = {"THP_MEM_ALLOC_ENABLE": "1"}


class OptimizerSettings(Settings):
    """The settings of AdamW, and of its schedule."""

    learning_rate: float = Field(default=3e-5, gt=0)  # This is the schedule's peak.
    schedule: Literal["linear", "noam", "constant"] = "linear"
    warmup: float = Field(default=0.06, ge=0)  # In updates, or below 1 a share of the stage.
    betas: tuple[Proportion, Proportion] = (0.9, 0.999)
    epsilon: float = Field(default=1e-8, gt=0)
    weight_decay: float = Field(default=0.01, ge=0)
    clip: float = Field(default=1.0, ge=0)  # The largest gradient norm; 0 turns clipping off.


class ValidationSettings(Settings):
    rows: int = Field(default=64, ge=1)  # The loss is of this many.
    decoded: int = Field(default=16, ge=0)  # This many of them are summarised and scored.
    times: int = Field(default=4, ge=1)  # They are evenly spaced, and the last ends the stage.
    best: GoalText = "loss"
    patience: int | None = Field(default=None, ge=1)  # Validations with no gain before a stop.

    @model_validator(mode="after")
    def _decodes_what_it_needs(self) -> Self:
        if self.goal.needs_summaries and not self.decoded:
            raise ValueError(f"best: {self.best} needs some decoded rows; best: loss needs none")
        if "decoded" in self.chosen() and self.decoded > self.rows:
            raise ValueError(f"decoded is {self.decoded}, so rows must be at least that")
        return self

    @property
    def goal(self) -> Goal:
        return Goal.parse(self.best)


class StageSettings(ObjectiveSettings):
    epochs: float = Field(default=1.0, gt=0)
    steps: int | None = Field(default=None, ge=1)  # In updates. It overrides epochs.
    batch_size: int = Field(default=8, ge=1)  # Examples in an update, over all workers.
    optimizer: OptimizerSettings = OptimizerSettings()
    validation: ValidationSettings = ValidationSettings()

    @model_validator(mode="after")
    def _has_summaries_to_score(self) -> Self:
        if not self.has_summaries and self.validation.goal.needs_summaries:
            raise ValueError(
                f"a {self.objective} stage has no summaries to choose by {self.validation.best}; "
                "set validation.best to loss"
            )
        return self

    def total_steps(self, rows: int) -> int:
        return self.steps or math.ceil(self.epochs * math.ceil(rows / self.batch_size))


class ComputeSettings(Settings):
    zero_stage: int | None = Field(default=None, ge=0, le=3)  # Unset, it is 1 where that helps.
    offload_optimizer: bool = False
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    micro_batch_tokens: int | None = Field(default=None, ge=1)  # Unset, it fills the device.
    gradient_checkpointing: bool = False
    checkpoint_minutes: float = Field(default=10.0, ge=0)  # Each validation saves one too.

    @model_validator(mode="after")
    def _offload_needs_zero(self) -> Self:
        if self.offload_optimizer and self.zero_stage == 0:
            raise ValueError("offload_optimizer needs zero_stage 1, 2 or 3")
        return self
