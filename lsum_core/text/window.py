"""A text to the encoder's input: the same code in training, evaluation and serving."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from pydantic import Field

from lsum_core.settings import Settings
from lsum_core.text.fit import choose_sentences
from lsum_core.text.sentences import sentence_spans
from lsum_core.text.span import Span
from lsum_core.text.tokenizer import Tokenizer

# Of a paper. The first four are those of Yu et al.; `intro` is the introduction's first paragraph.
Selection = Literal[
    "abstract", "abstract+intro", "abstract+whole-intro", "abstract+intro+conclusion", "all"
]


class WindowSettings(Settings):
    max_tokens: int = Field(default=1024, ge=8)
    select: Selection = "abstract"
    overflow: Literal["fit", "truncate"] = "fit"


class InputSettings(WindowSettings):
    # Yu et al. put <s> before every sentence, and their classifier reads the encoder there.
    sentence_markers: bool = False


@dataclass(frozen=True)
class Source:
    tokens: list[int]  # <s> ... </s>
    sentences: list[list[int]]  # what was kept of each sentence, with no special tokens
    unseen: list[Span]  # the sentences that are missing, or cut short

    @property
    def truncated(self) -> bool:
        return bool(self.unseen)


def encode_source(text: str, tokenizer: Tokenizer, settings: InputSettings) -> Source:
    """As much of a normalised text as the window holds."""
    sentences = tokenizer.encode_sentences(text)
    start = _truncated(text, sentences, tokenizer, settings)
    if not start.truncated or settings.overflow == "truncate":
        return start
    fitted = _fitted(text, sentences, tokenizer, settings)
    # Little is left of a text whose sentences are as long as the window, as without punctuation.
    return fitted if len(fitted.tokens) > settings.max_tokens // 4 else start


def _truncated(
    text: str, sentences: list[list[int]], tokenizer: Tokenizer, settings: InputSettings
) -> Source:
    tokens = [tokenizer.bos]
    kept: list[list[int]] = []
    for sentence in sentences:
        marker = [tokenizer.bos] if settings.sentence_markers and kept else []
        room = settings.max_tokens - len(tokens) - len(marker) - 1
        if room <= 0:
            break
        kept.append(sentence[:room])
        tokens += marker + kept[-1]
    whole = sum(map(list.__eq__, kept, sentences))
    unseen = sentence_spans(text)[whole:] if whole < len(sentences) else []
    return Source([*tokens, tokenizer.eos], kept, [Span(*each) for each in unseen])


def _fitted(
    text: str, sentences: list[list[int]], tokenizer: Tokenizer, settings: InputSettings
) -> Source:
    spans = sentence_spans(text)
    texts = [text[start:end] for start, end in spans]
    costs = [len(sentence) + settings.sentence_markers for sentence in sentences]
    room = settings.max_tokens - 2 + settings.sentence_markers
    while True:
        kept = choose_sentences(texts, costs, room)
        shorter = "".join(texts[number] for number in kept[:1]) + "".join(
            ("\n" if "\n" in text[spans[before][1] : spans[number][0]] else " ") + texts[number]
            for before, number in pairwise(kept)
        )
        source = _truncated(shorter, tokenizer.encode_sentences(shorter), tokenizer, settings)
        if not source.truncated:
            dropped = sorted(set(range(len(texts))) - set(kept))
            return replace(source, unseen=[Span(*spans[number]) for number in dropped])
        # A sentence that now starts a line may take a token or two more.
        room = sum(costs[number] for number in kept) - 1
