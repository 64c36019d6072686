"""OpenAI's chat completions. The last message of the user is the text to summarise."""

import re
import time
import uuid
from collections.abc import AsyncGenerator, Iterator
from typing import Literal, Self

from fastapi.sse import format_sse_event
from pydantic import BaseModel, ConfigDict, Field, model_validator

from lsum_core.checks.flags import Flag
from lsum_core.models.card import Card
from lsum_core.models.settings import DEFAULT_WORDS, TOKENS_PER_WORD
from lsum_serve.events import Event, EventStream
from lsum_serve.schema import EXAMPLE, ErrorReply, Options, Streamable, SummaryReply

STILL_WORKING = format_sse_event(comment="working")  # This keeps proxies from closing the stream.


class TextPart(BaseModel):
    type: Literal["text"]
    text: str


class Message(BaseModel):
    role: str
    content: str | list[TextPart] | None = None


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(Streamable):
    """Other messages, and settings such as `temperature`, are ignored. lsum's options apply."""

    model_config = ConfigDict(
        extra="ignore",
        json_schema_extra={"examples": [{"messages": [{"role": "user", "content": EXAMPLE}]}]},
    )

    messages: list[Message] = Field(min_length=1)
    max_completion_tokens: int | None = Field(default=None, ge=1, le=1 << 31)
    max_tokens: int | None = Field(default=None, ge=1, le=1 << 31)
    n: Literal[1] | None = None
    stream_options: StreamOptions | None = None

    @model_validator(mode="after")
    def _has_a_text(self) -> Self:
        if not any(message.role == "user" for message in self.messages):
            raise ValueError("Send the text to summarise in a message with the role user")
        return self

    @property
    def text(self) -> str:
        content = next(each for each in reversed(self.messages) if each.role == "user").content
        return (
            "\n".join(part.text for part in content) if isinstance(content, list) else content or ""
        )

    def options_for(self, card: Card) -> Options:
        """Return lsum's options. A limit in tokens becomes one in words, to end on a sentence."""
        words = self.max_words
        if tokens := self.max_completion_tokens or self.max_tokens:
            most = max(1, int(tokens / TOKENS_PER_WORD))
            # Clients send a high limit as a matter of course, which must not lengthen a summary.
            usual = card.decoding.max_tokens if card.method == "whole" else None
            asked = self.words or words or card.decoding.words
            if most < (asked or min(usual or DEFAULT_WORDS, 2 * DEFAULT_WORDS)):
                words = most
        return self.summary_options().model_copy(update={"max_tokens": None, "max_words": words})


class Written(BaseModel):
    role: Literal["assistant"] = "assistant"
    content: str


class Choice(BaseModel):
    index: int = 0
    message: Written
    finish_reason: Literal["stop", "length"]


class Usage(BaseModel):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class Checked(BaseModel):
    """What lsum adds to a completion. The fields are those of /v1/summarize."""

    flags: list[Flag]
    source: str
    not_checked: list[str]
    notes: list[str]
    fell_back: bool


class Heading(BaseModel):
    id: str = Field(default_factory=lambda: f"chatcmpl-{uuid.uuid4().hex}")
    created: int = Field(default_factory=lambda: int(time.time()))
    model: str


class Completion(Checked, Heading):
    object: Literal["chat.completion"] = "chat.completion"
    choices: list[Choice]
    usage: Usage

    @classmethod
    def of(cls, reply: SummaryReply) -> Self:
        read, written = reply.input_tokens, reply.summary_tokens
        message = Written(content=reply.summary)
        return cls(
            **{name: getattr(reply, name) for name in (*Checked.model_fields, "model")},
            choices=[
                Choice(message=message, finish_reason=("stop", "length")[reply.hit_length_limit])
            ],
            usage=Usage(prompt_tokens=read, completion_tokens=written, total_tokens=read + written),
        )


class Model(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "lsum"


class Models(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]


class _Chunk(Heading):
    model_config = ConfigDict(extra="allow")

    object: Literal["chat.completion.chunk"] = "chat.completion.chunk"


class ChatStream(EventStream):
    """A completion in chunks. Its text comes once all of it has passed: none can be taken back."""

    def __init__(
        self, first: Event, rest: AsyncGenerator[Event, None], model: str, usage: bool
    ) -> None:
        self._heading, self._has_usage = Heading(model=model), usage
        self._has_begun = False
        super().__init__(first, rest)

    def encode(self, event: Event | ErrorReply) -> bytes:
        if isinstance(event, ErrorReply):
            return format_sse_event(data_str=event.model_dump_json())
        if isinstance(event, SummaryReply):
            return b"".join(self._ending(Completion.of(event)))
        had_begun, self._has_begun = self._has_begun, True
        return STILL_WORKING if had_begun else self._delta({"role": "assistant", "content": ""})

    def _ending(self, whole: Completion) -> Iterator[bytes]:
        [choice] = whole.choices
        for line in re.findall(r".*\n|.+", choice.message.content):
            yield self._delta({"content": line})
        checked = whole.model_dump(include=set(Checked.model_fields))
        yield self._delta({}, choice.finish_reason, **checked)
        if self._has_usage:
            yield self._chunk(choices=[], usage=whole.usage)
        yield format_sse_event(data_str="[DONE]")

    def _delta(self, delta: dict[str, str], reason: str | None = None, **more: object) -> bytes:
        return self._chunk(choices=[{"index": 0, "delta": delta, "finish_reason": reason}], **more)

    def _chunk(self, **fields: object) -> bytes:
        chunk = _Chunk.model_validate(self._heading.model_dump() | fields)
        return format_sse_event(data_str=chunk.model_dump_json())
