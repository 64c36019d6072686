"""A recipe's `search` section."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from lsum_core.metrics.goal import GoalText
from lsum_core.settings import Settings


class Range(Settings):
    low: float
    high: float
    log: bool = False

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low must be below high, and above 0 on a log scale")
        return self

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}{' on a log scale' if self.log else ''}"


Choices = Annotated[list[Any], Field(min_length=1)]
Dimension = Annotated[
    Annotated[Range, Tag("range")] | Annotated[Choices, Tag("choices")],
    Discriminator(lambda value: "range" if isinstance(value, dict | Range) else "choices"),
]


class SearchSettings(Settings):
    # These join the default space. A null takes a default key out of it.
    space: dict[str, Dimension | None] = Field(default={})
    first: dict[str, Any] = Field(default={})  # the first trial's values, in place of the recipe's
    objective: GoalText = "rouge1"
    trials: int = Field(default=8, ge=1)
    hours: float | None = Field(default=None, gt=0)
    concurrent: int | None = Field(default=None, ge=1)
    trackers: tuple[Literal["mlflow", "wandb"], ...] = ()
