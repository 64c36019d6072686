"""The bodies of requests and replies."""

from pydantic import BaseModel, ConfigDict, Field


class SummaryRequest(BaseModel):
    """An option that is left out has the model's own value, which /v1/model gives."""

    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        json_schema_extra={"examples": [{"text": "We included 12 randomised trials."}]},
    )

    text: str
    # The replica holds these to their bounds, some of which depend on its model.
    beams: int | None = Field(default=None, description="From 1 to 16.")
    min_tokens: int | None = Field(default=None, description="The shortest summary.")
    max_tokens: int | None = Field(default=None, description="The longest summary.")


class SummaryReply(BaseModel):
    summary: str
    input_tokens: int = Field(description="How many tokens the model read.")
    input_truncated: bool = Field(description="The model did not read the whole text.")
    summary_tokens: int
    hit_length_limit: bool = Field(description="The summary was cut at max_tokens.")
    model: str = Field(description="The model that wrote this summary.")


class Problem(BaseModel):
    status: int
    message: str


class ErrorReply(BaseModel):
    error: Problem
