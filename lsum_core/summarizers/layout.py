"""A summary in pieces, each of which knows who worded it and where in the source it is from."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from lsum_core.text.span import Span

Wording = Literal["model", "extract"]


@dataclass(frozen=True)
class Origin(Span):
    """A passage of a summary, with whose wording it is and the sentences that it restates."""

    wording: Wording
    source: list[Span]


@dataclass(frozen=True)
class Change:
    """What a repair did to a draft's sentence. One that was added or dropped has an empty side."""

    before: str
    after: str
    reason: str


@dataclass(frozen=True)
class Piece:
    """A title, a heading, or the one or more sentences that restate a sentence of the source."""

    text: str
    opens_line: bool = True
    wording: Wording | None = None  # A title or a heading has none.
    source: tuple[Span, ...] = ()


def laid_out(pieces: Iterable[Piece]) -> tuple[str, list[Origin]]:
    """Return the text of the pieces, and the origin of each that is no title or heading."""
    text, origins, follows_heading = "", [], False
    for piece in pieces:
        if text:
            text += "\n" if piece.opens_line or follows_heading else " "
        if piece.wording:
            end = len(text) + len(piece.text)
            origins.append(Origin(len(text), end, piece.wording, list(piece.source)))
        text, follows_heading = text + piece.text, piece.wording is None
    return text, origins
