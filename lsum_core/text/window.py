"""A text to the encoder's input: the same code in training, evaluation and serving."""

from dataclasses import dataclass

from pydantic import Field

from lsum_core.settings import Settings
from lsum_core.text.tokenizer import Tokenizer


class WindowSettings(Settings):
    max_tokens: int = Field(default=1024, ge=8)


class InputSettings(WindowSettings):
    # Yu et al. put <s> before every sentence, and their classifier reads the encoder there.
    sentence_markers: bool = False


@dataclass(frozen=True)
class Source:
    tokens: list[int]  # <s> ... </s>
    sentences: list[list[int]]  # what was kept of each sentence, with no special tokens
    truncated: bool


def encode_source(text: str, tokenizer: Tokenizer, settings: InputSettings) -> Source:
    """Keep as much of the start of a normalised text as fits."""
    sentences = tokenizer.encode_sentences(text)
    tokens = [tokenizer.bos]
    kept: list[list[int]] = []
    for sentence in sentences:
        marker = [tokenizer.bos] if settings.sentence_markers and kept else []
        room = settings.max_tokens - len(tokens) - len(marker) - 1
        if room <= 0:
            break
        kept.append(sentence[:room])
        tokens += marker + kept[-1]
    return Source([*tokens, tokenizer.eos], kept, truncated=kept != sentences)
