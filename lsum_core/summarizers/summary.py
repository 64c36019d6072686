"""What a model writes (`Draft`), and what a user gets once that is checked (`Summary`)."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from lsum_core.checks.flags import Evidence, Flag, Grades
from lsum_core.models.settings import DecodingSettings
from lsum_core.summarizers.layout import Change, Origin, Piece, laid_out
from lsum_core.text.length import within_words
from lsum_core.text.normalize import normalize
from lsum_core.text.prose import prose_spans
from lsum_core.text.span import Span
from lsum_core.text.window import EncodedSource


@dataclass(frozen=True)
class Summary:
    """A summary with its checks. One with no flag can still be wrong."""

    text: str
    source: str = field(repr=False)  # The text as it was understood. Evidence points into it.
    input_tokens: int  # The model read this many.
    input_truncated: bool
    left_out: list[str] = field(repr=False)  # The sentences that the model did not read whole.
    unseen: list[Span] = field(repr=False)  # The places of those sentences in `source`.
    summary_tokens: int
    hit_length_limit: bool
    flags: list[Flag]
    evidence: list[Evidence] = field(repr=False)
    grades: Grades
    not_checked: list[str]  # What no check looked for.
    origins: list[Origin] = field(repr=False)  # Raw output of a whole draft has none.
    fell_back: bool  # The model's draft mostly failed verification, so this is `extract`'s.
    changes: list[Change] = field(repr=False)  # A repair that is not strict lists them.
    unselected: str = field(repr=False)  # The rest of a paper, which the model is not given.
    notes: list[str]  # What the file lacks for the model to read, or why its reply was of no use.
    model: str
    raw: str = field(default="", repr=False, compare=False)  # The draft before its repair.

    def as_json(self) -> dict[str, Any]:
        """Return the fields as `lsum summarize --json` and the endpoint give them."""
        fields = asdict(self)
        del fields["raw"]  # It is unverified.
        return {"summary": fields.pop("text"), **fields}


@dataclass(frozen=True)
class PartialSummary:
    """A summary that is still being written."""

    source: str
    unseen: list[Span]
    max_tokens: int
    tokens: int = 0  # This many are written.
    text: str = ""  # The sentences that have passed, or of raw output the words that are settled.


@dataclass(frozen=True)
class Draft:
    text: str
    window: EncodedSource  # What the model read.
    tokens: int
    hit_length_limit: bool
    guarded: list[Span] = field(default_factory=list)  # Where the number guard stepped in.
    origins: list[Origin] = field(default_factory=list)
    fell_back: bool = False  # The model's draft mostly failed, and this is `extract`'s.
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def of_pieces(self, pieces: Iterable[Piece], decoding: DecodingSettings) -> Self:
        """Return this draft with the text of verified pieces, within `max_words`."""
        whole, origins = laid_out(pieces)
        text = within_words(whole, decoding.max_words) if decoding.max_words else whole
        kept = [replace(o, end=min(o.end, len(text))) for o in origins if o.start < len(text)]
        return replace(self, text=text, origins=kept, guarded=[], hit_length_limit=text != whole)

    def without_repeats(self) -> Self:
        """Return a raw draft with each sentence only once. Unlike a penalty, that adds no claim."""
        spans, text, guarded = prose_spans(self.text), "", list[Span]()
        firsts = {self.text[start:end]: (start, end) for start, end in reversed(spans)}
        if len(firsts) == len(spans):
            return self
        last = 0
        for start, end in sorted(firsts.values()):
            text += "" if not text else "\n" if "\n" in self.text[last:start] else " "
            shift, last = len(text) - start, end
            within = (each for each in self.guarded if start <= each.start < end)
            guarded += (Span(each.start + shift, min(each.end, end) + shift) for each in within)
            text += self.text[start:end]
        return replace(self, text=text, guarded=guarded)

    def with_words_as_tokens(self) -> Self:
        return replace(self, tokens=len(self.text.split()))

    @classmethod
    def cut_to_length(
        cls,
        text: str,
        window: EncodedSource,
        decoding: DecodingSettings,
        count_tokens: Callable[[str], int],
        written: int | None = None,
    ) -> Self:
        """Return the text within `max_words`. `written` counts its tokens, if it was generated."""
        kept = whole = normalize(text)
        unfinished = written == decoding.max_tokens
        if decoding.max_words:
            kept = within_words(whole, decoding.max_words, unfinished=unfinished)
        tokens = count_tokens(kept) if written is None or kept != whole else written
        return cls(kept, window, tokens, unfinished or kept != whole)
