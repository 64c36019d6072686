"""What every kind of model gives for a text."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from lsum_core.errors import UserError
from lsum_core.models.settings import DecodingSettings
from lsum_core.text.length import within_words
from lsum_core.text.normalize import normalize
from lsum_core.text.span import Span
from lsum_core.text.window import Source


@dataclass(frozen=True)
class Summary:
    summary: str
    source: str  # the text as it was understood
    input_tokens: int  # that the model saw
    input_truncated: bool
    left_out: list[str]  # the sentences that it did not see whole
    unseen: list[Span]  # their places in `source`
    summary_tokens: int
    hit_length_limit: bool
    guarded: list[Span] = field(default_factory=list)  # where the number guard stepped in

    @classmethod
    def of(
        cls,
        words: str,
        text: str,
        source: Source,
        decoding: DecodingSettings,
        count: Callable[[str], int],
        written: int | None = None,
    ) -> Self:
        """Of the `words` that a model wrote for a `text`, in `written` tokens if by a search."""
        kept = whole = normalize(words)
        unfinished = written == decoding.max_tokens
        if decoding.max_words:
            kept = within_words(whole, decoding.max_words, unfinished=unfinished)
        return cls(
            summary=kept,
            source=text,
            input_tokens=len(source.tokens),
            input_truncated=source.truncated,
            left_out=[span.of(text) for span in source.unseen],
            unseen=source.unseen,
            summary_tokens=count(kept) if written is None or kept != whole else written,
            hit_length_limit=unfinished or kept != whole,
        )


def readable(text: str) -> str:
    if not (text := normalize(text)):
        raise UserError("The text is empty.")
    return text
