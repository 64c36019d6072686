"""Turns a text into the encoder's input, alike in training, evaluation and serving."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, Self

from pydantic import Field

from lsum_core.errors import UserError
from lsum_core.settings import Settings
from lsum_core.text.fit import choose_sentences
from lsum_core.text.prompts import Prompt, filled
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
SMALLEST_WINDOW = 8


class WindowSettings(Settings):
    max_tokens: int = Field(default=1024, ge=SMALLEST_WINDOW)
    select: Selection = "abstract"
    overflow: Literal["fit", "truncate"] = "fit"


class InputSettings(WindowSettings):
    # Yu et al. put <s> before every sentence, and their classifier reads the encoder there.
    sentence_markers: bool = False
    prompt: Prompt | None = None  # BART has none. The window holds the prompt too.

    def asking_for(self, words: int, grade: float) -> Self:
        """Return the settings with a length and a grade in the prompt, if it has their places."""
        prompt = self.prompt and filled(self.prompt, words=words, grade=round(grade))
        return self.model_copy(update={"prompt": prompt})

    def require_room(self, tokenizer: Tokenizer) -> None:
        """Refuse a prompt that leaves no room for a text."""
        encode_source(ParsedText("A text."), tokenizer, self)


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
    if settings.prompt:
        return _in_prompt(parsed, tokenizer, settings)
    # Each sentence owns the white space before it, so together they have the whole text's tokens.
    ends = pairwise([0, *(span.end for span in parsed.spans)])
    sentences = tokenizer.encode_each([parsed.text[start:end] for start, end in ends])
    start = _truncated(parsed.spans, sentences, tokenizer, settings)
    if not start.truncated or settings.overflow == "truncate":
        return start
    fitted = _fitted(parsed, sentences, tokenizer, settings)
    return fitted if len(fitted.tokens) > LEAST_FITTED_SHARE * settings.max_tokens else start


def _in_prompt(parsed: ParsedText, tokenizer: Tokenizer, settings: InputSettings) -> EncodedSource:
    own = len(tokenizer.as_source("", settings.prompt))
    room = settings.max_tokens - own + tokenizer.special_tokens
    while room >= SMALLEST_WINDOW:
        bare = InputSettings(max_tokens=room, overflow=settings.overflow)
        source = encode_source(parsed, tokenizer, bare)
        text = tokenizer.decode(source.tokens) if source.truncated else parsed.text
        # The whole is encoded at once, since tokens can merge where the prompt meets the text.
        tokens = tokenizer.as_source(text, settings.prompt)
        if len(tokens) <= settings.max_tokens:
            return replace(source, tokens=tokens)
        room -= len(tokens) - settings.max_tokens
    raise UserError(
        f"The prompt takes {own} of the window's {settings.max_tokens} tokens, which leaves too "
        "few for the text. Give a shorter prompt."
    )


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
