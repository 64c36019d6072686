"""Texts to summaries: the one path for validation, the commands and the endpoint."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Self

from lsum_core.decoding.engine import Engine
from lsum_core.decoding.search import Request
from lsum_core.decoding.settings import DecodingSettings, EngineSettings
from lsum_core.devices import best_device
from lsum_core.errors import UserError
from lsum_core.models.checkpoint import Checkpoint
from lsum_core.models.folder import ModelFolder
from lsum_core.text.length import within_words
from lsum_core.text.normalize import normalize
from lsum_core.text.tokenizer import Tokenizer
from lsum_core.text.window import InputSettings, Source, encode_source


@dataclass(frozen=True)
class Summary:
    summary: str
    input_tokens: int  # that the model saw
    input_truncated: bool
    left_out: list[str]  # the sentences that it did not see whole
    summary_tokens: int
    hit_length_limit: bool

    @classmethod
    def of(
        cls,
        text: str,
        source: Source,
        decoding: DecodingSettings,
        count: Callable[[str], int],
        written: int | None = None,
    ) -> Self:
        """`written` is the number of tokens that a search wrote, and `count` counts a text's."""
        kept = whole = normalize(text)
        unfinished = written == decoding.max_tokens
        if decoding.max_words:
            kept = within_words(whole, decoding.max_words, unfinished=unfinished)
        return cls(
            summary=kept,
            input_tokens=len(source.tokens),
            input_truncated=source.truncated,
            left_out=source.left_out,
            summary_tokens=count(kept) if written is None or kept != whole else written,
            hit_length_limit=unfinished or kept != whole,
        )


def readable(text: str) -> str:
    if not (text := normalize(text)):
        raise UserError("The text is empty.")
    return text


@dataclass(frozen=True)
class Draft:
    """A summary that the engine has been asked for."""

    source: Source
    decoding: DecodingSettings
    tokens: Future[list[int]]


@dataclass(frozen=True)
class Summarizer:
    engine: Engine
    tokenizer: Tokenizer
    input: InputSettings
    decoding: DecodingSettings

    @classmethod
    def load(
        cls,
        folder: ModelFolder,
        settings: EngineSettings | None = None,
        *,
        gpu_allowed: bool = True,
    ) -> Self:
        checkpoint = Checkpoint.of_folder(folder.path, folder.config)
        engine = Engine.load(checkpoint, settings or EngineSettings(), best_device(gpu_allowed))
        return cls(engine, folder.tokenizer, folder.card.input, folder.card.decoding)

    @property
    def precision(self) -> str:
        return self.engine.network.precision.name

    def summarize(
        self, texts: Iterable[str], decoding: DecodingSettings | None = None
    ) -> Iterator[Summary]:
        """In the texts' order, with the engine stepped by the calling thread."""
        engine, unread = self.engine, iter(texts)
        drafts: deque[Draft] = deque()
        try:
            while True:
                while len(engine.waiting) < engine.most_requests:
                    if (text := next(unread, None)) is None:
                        break
                    drafts.append(self.submit(self.read(text), decoding or self.decoding))
                if not drafts:
                    return
                engine.step()
                while drafts and drafts[0].tokens.done():
                    yield self.finish(drafts.popleft())
        finally:
            for draft in drafts:
                draft.tokens.cancel()

    def read(self, text: str) -> Source:
        return encode_source(readable(text), self.tokenizer, self.input)

    def submit(self, source: Source, decoding: DecodingSettings) -> Draft:
        return Draft(source, decoding, self.engine.submit(Request(source.tokens, decoding)))

    def finish(self, draft: Draft) -> Summary:
        tokens = draft.tokens.result()
        return Summary.of(
            self.tokenizer.decode(tokens),
            draft.source,
            draft.decoding,
            lambda kept: len(self.tokenizer.encode(kept)),
            len(tokens),
        )
