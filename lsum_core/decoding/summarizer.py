"""Texts to summaries: the one path for validation, the commands and the endpoint."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Self

from transformers import BartForConditionalGeneration, GenerationConfig

from lsum_core.decoding.settings import FRAME_TOKENS, OPENING_TOKENS, DecodingSettings
from lsum_core.errors import UserError
from lsum_core.models.bart import best_device, load_bart, pad
from lsum_core.models.folder import ModelFolder
from lsum_core.text.normalize import normalize
from lsum_core.text.tokenizer import Tokenizer
from lsum_core.text.window import InputSettings, Source, encode_source

BATCH_SIZE = 4


@dataclass(frozen=True)
class Summary:
    summary: str
    input_tokens: int  # that the model saw
    input_truncated: bool
    summary_tokens: int
    hit_length_limit: bool


def generation_config(
    bart: BartForConditionalGeneration, settings: DecodingSettings
) -> GenerationConfig:
    assert settings.min_tokens is not None and settings.max_tokens is not None
    config = bart.config
    beam_search = {"length_penalty": settings.length_penalty, "early_stopping": True}
    return GenerationConfig(
        num_beams=settings.beams,
        do_sample=False,
        no_repeat_ngram_size=settings.no_repeat_ngram,
        min_length=settings.min_tokens + OPENING_TOKENS,
        max_length=settings.max_tokens + FRAME_TOKENS,
        decoder_start_token_id=config.decoder_start_token_id,
        bos_token_id=config.bos_token_id,
        eos_token_id=config.eos_token_id,
        pad_token_id=config.pad_token_id,
        # Without the forced <s>, BART loses its first word.
        forced_bos_token_id=config.bos_token_id,
        forced_eos_token_id=config.eos_token_id,
        **(beam_search if settings.beams > 1 else {}),
    )


@dataclass(frozen=True)
class Summarizer:
    bart: BartForConditionalGeneration
    tokenizer: Tokenizer
    input: InputSettings
    decoding: DecodingSettings

    def __post_init__(self) -> None:
        # `generate` fills whatever a call leaves unset from here, so no checkpoint's own remain.
        self.bart.generation_config = GenerationConfig()

    @classmethod
    def load(cls, folder: ModelFolder, *, gpu_allowed: bool = True) -> Self:
        bart = load_bart(folder.path).to(best_device(gpu_allowed))
        return cls(bart.eval(), folder.tokenizer, folder.card.input, folder.card.decoding)

    def summarize(
        self, texts: Iterable[str], decoding: DecodingSettings | None = None
    ) -> Iterator[Summary]:
        sources = map(self._encode, texts)
        while batch := list(islice(sources, BATCH_SIZE)):
            yield from self._decode(batch, decoding or self.decoding)

    def _encode(self, text: str) -> Source:
        if not (text := normalize(text)):
            raise UserError("The text is empty.")
        return encode_source(text, self.tokenizer, self.input)

    def _decode(self, sources: list[Source], decoding: DecodingSettings) -> Iterator[Summary]:
        config = generation_config(self.bart, decoding)
        tokens = pad([source.tokens for source in sources], config.pad_token_id)
        tokens = tokens.to(self.bart.device)
        outputs = self.bart.generate(
            tokens, attention_mask=tokens != config.pad_token_id, generation_config=config
        )
        for source, output in zip(sources, outputs[:, OPENING_TOKENS:].tolist(), strict=True):
            length = output.index(config.eos_token_id)
            yield Summary(
                summary=normalize(self.tokenizer.decode(output[:length])),
                input_tokens=len(source.tokens),
                input_truncated=source.truncated,
                summary_tokens=length,
                hit_length_limit=length == decoding.max_tokens,
            )
