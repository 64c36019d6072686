"""The bodies of requests and replies."""

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field


class Options(BaseModel):
    """An option that is left out has the model's own value, which /v1/model gives."""

    model_config = ConfigDict(extra="forbid")

    # The replica holds these to their bounds, some of which depend on its model.
    beams: int | None = Field(default=None, description="From 1 to 16.")
    min_tokens: int | None = Field(default=None, description="The shortest summary.")
    max_tokens: int | None = Field(default=None, description="The longest summary.")

    def alone(self) -> "Options":
        return Options(**{name: getattr(self, name) for name in Options.model_fields})


class SummaryRequest(Options):
    model_config = ConfigDict(
        strict=True, json_schema_extra={"examples": [{"text": "We included 12 randomised trials."}]}
    )

    text: str


class UploadRequest(Options):
    file: UploadFile = Field(description="One document. The name's suffix tells its format.")


class SummaryReply(BaseModel):
    summary: str
    input_tokens: int = Field(description="How many tokens the model read.")
    input_truncated: bool = Field(description="The model did not read the whole text.")
    left_out: list[str] = Field(description="The sentences that it did not read whole.")
    notes: list[str] = Field(description="What it should have read, and the file lacks.")
    summary_tokens: int
    hit_length_limit: bool = Field(description="The summary was cut at a limit on its length.")
    model: str = Field(description="The model that wrote this summary.")


class Problem(BaseModel):
    status: int
    message: str


class ErrorReply(BaseModel):
    error: Problem
