"""The summarisation task of Hugging Face's inference API, as its `InferenceClient` sends it."""

from typing import Literal

from pydantic import BaseModel, Field

from lsum_core.checks.flags import Flag
from lsum_core.models.settings import MAX_BEAMS
from lsum_serve.schema import Body, Options


class Generation(Body):
    """Generation settings under transformers' names, whose lengths count special tokens too."""

    num_beams: int | None = Field(default=None, ge=1, le=MAX_BEAMS)
    min_length: int | None = Field(default=None, ge=0)
    max_length: int | None = Field(default=None, ge=4)  # Any model then has room for a token.
    min_new_tokens: int | None = Field(default=None, ge=0)
    max_new_tokens: int | None = Field(default=None, ge=3)
    do_sample: Literal[False] = False
    early_stopping: Literal[True] = True

    def options(self, special_tokens: int) -> Options:
        # The start token is not among the new ones.
        shortest = self.min_length if self.min_new_tokens is None else self.min_new_tokens + 1
        longest = self.max_length if self.max_new_tokens is None else self.max_new_tokens + 1
        return Options(
            beams=self.num_beams,
            min_tokens=None if shortest is None else max(0, shortest - special_tokens),
            max_tokens=None if longest is None else max(1, longest - special_tokens - 1),
        )


class Parameters(Generation):
    """The task's parameters. Older clients put generation settings here; truncation is ignored."""

    generate_parameters: Generation | None = None
    truncation: str | None = None
    clean_up_tokenization_spaces: bool | None = None


class TaskRequest(Body):
    parameters: Parameters = Parameters()
    inputs: str

    def options(self, special_tokens: int) -> Options:
        return (self.parameters.generate_parameters or self.parameters).options(special_tokens)


class TaskReply(BaseModel):
    summary_text: str
    flags: list[Flag]
