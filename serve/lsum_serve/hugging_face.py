"""The summarisation task of Hugging Face's inference API, as its `InferenceClient` sends it."""

from typing import Literal

from pydantic import BaseModel, Field

from lsum_core.checks.flags import Flag
from lsum_core.models.settings import FRAME_TOKENS, MAX_BEAMS, OPENING_TOKENS
from lsum_serve.schema import Body, Options, SummaryReply


class Generation(Body):
    """transformers' names. Its lengths count tokens that frame the text."""

    num_beams: int | None = Field(default=None, ge=1, le=MAX_BEAMS)
    min_length: int | None = Field(default=None, ge=0)
    max_length: int | None = Field(default=None, gt=FRAME_TOKENS)
    min_new_tokens: int | None = Field(default=None, ge=0)
    max_new_tokens: int | None = Field(default=None, ge=FRAME_TOKENS)
    do_sample: Literal[False] = False
    early_stopping: Literal[True] = True

    def lengths(self) -> tuple[int | None, int | None]:
        # The start token is not among the new ones.
        shortest = self.min_length if self.min_new_tokens is None else self.min_new_tokens + 1
        longest = self.max_length if self.max_new_tokens is None else self.max_new_tokens + 1
        return (
            None if shortest is None else max(0, shortest - OPENING_TOKENS),
            None if longest is None else max(1, longest - FRAME_TOKENS),
        )


class Parameters(Generation):
    """Older clients send the generation's settings here. lsum fits a long text in its own way."""

    generate_parameters: Generation | None = None
    truncation: str | None = None
    clean_up_tokenization_spaces: bool | None = None


class TaskRequest(Body):
    parameters: Parameters = Parameters()
    inputs: str

    def options(self) -> Options:
        generation = self.parameters.generate_parameters or self.parameters
        shortest, longest = generation.lengths()
        return Options(beams=generation.num_beams, min_tokens=shortest, max_tokens=longest)


class TaskReply(BaseModel):
    summary_text: str
    flags: list[Flag]

    @classmethod
    def of(cls, reply: SummaryReply) -> "TaskReply":
        return cls(summary_text=reply.summary, flags=reply.flags)
