"""Turns a text into the encoder's input, alike in training, evaluation and serving."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from pydantic import Field

from lsum_core.settings import Settings
from lsum_core.text.fit import choose_sentences
from lsum_core.text.sentences import ParsedText
from lsum_core.text.span import Span
from lsum_core.text.tokenizer import Tokenizer

# The parts of a paper to read. Yu et al. use the first four, where `intro` is one paragraph.
Selection = Literal[
    "abstract", "abstract+intro", "abstract+whole-intro", "abstract+intro+conclusion", "all"
]

# Fitting leaves less than this of the window filled if the sentences are as long as the window, as
# in a text with no punctuation. The text's start is then used instead.
LEAST_FITTED_SHARE = 0.25


class WindowSettings(Settings):
    max_tokens: int = Field(default=1024, ge=8)
    select: Selection = "abstract"
    overflow: Literal["fit", "truncate"] = "fit"


class InputSettings(WindowSettings):
    # Yu et al. put <s> before every sentence, and their classifier reads the encoder there.
    sentence_markers: bool = False


@dataclass(frozen=True)
class EncodedSource:
    tokens: list[int]  # with the special tokens around them
    sentences: list[list[int]]  # what was kept of each sentence, with no special tokens
    unseen: list[Span]  # the sentences that are missing, or cut short

    @property
    def truncated(self) -> bool:
        return bool(self.unseen)

    def seen(self, parsed: ParsedText) -> list[Span]:
        """Return the place in the text of each of `sentences`. The last may be cut short."""
        unseen = set(self.unseen)
        whole = [span for span in parsed.spans if span not in unseen]
        return [*whole, *self.unseen][: len(self.sentences)]


def encode_source(
    parsed: ParsedText, tokenizer: Tokenizer, settings: InputSettings
) -> EncodedSource:
    """Return as much of a normalised text as the window holds."""
    # Each sentence owns the white space before it, so together they have the whole text's tokens.
    ends = pairwise([0, *(span.end for span in parsed.spans)])
    sentences = tokenizer.encode_each([parsed.text[start:end] for start, end in ends])
    start = _truncated(parsed.spans, sentences, tokenizer, settings)
    if not start.truncated or settings.overflow == "truncate":
        return start
    fitted = _fitted(parsed, sentences, tokenizer, settings)
    return fitted if len(fitted.tokens) > LEAST_FITTED_SHARE * settings.max_tokens else start


def _truncated(
    spans: list[Span], sentences: list[list[int]], tokenizer: Tokenizer, settings: InputSettings
) -> EncodedSource:
    tokens = list(tokenizer.opening)
    kept: list[list[int]] = []
    for sentence in sentences:
        marker = tokenizer.opening if settings.sentence_markers and kept else []
        budget = settings.max_tokens - len(tokens) - len(marker) - 1
        if budget <= 0:
            break
        kept.append(sentence[:budget])
        tokens += marker + kept[-1]
    whole = sum(map(list.__eq__, kept, sentences))
    return EncodedSource([*tokens, tokenizer.eos], kept, spans[whole:])


def _fitted(
    parsed: ParsedText, sentences: list[list[int]], tokenizer: Tokenizer, settings: InputSettings
) -> EncodedSource:
    text, spans, texts = parsed.text, parsed.spans, parsed.sentences
    costs = [len(sentence) + settings.sentence_markers for sentence in sentences]
    budget = settings.max_tokens - tokenizer.special_tokens + settings.sentence_markers
    while True:
        kept = choose_sentences(texts, costs, budget)
        pieces = [texts[number] for number in kept[:1]] + [
            ("\n" if "\n" in text[spans[before].end : spans[number].start] else " ") + texts[number]
            for before, number in pairwise(kept)
        ]
        kept_spans = [spans[number] for number in kept]
        source = _truncated(kept_spans, tokenizer.encode_each(pieces), tokenizer, settings)
        if not source.truncated:
            dropped = sorted(set(range(len(texts))) - set(kept))
            return replace(source, unseen=[spans[number] for number in dropped])
        # A sentence that now starts a line may take a token or two more.
        budget = sum(costs[number] for number in kept) - 1
