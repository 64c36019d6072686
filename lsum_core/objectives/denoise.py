"""BART's pretraining noise: sentences shuffled, and spans of words replaced by one <mask> each."""

from itertools import chain

import numpy as np
from pydantic import Field

from lsum_core.settings import Settings
from lsum_core.text.tokenizer import Tokenizer


class NoiseSettings(Settings):
    mask_share: float = Field(default=0.3, ge=0, lt=1)  # the share of words that are masked
    mean_span: float = Field(default=3.0, ge=1)  # words, Poisson distributed
    shuffle_sentences: bool = True


def add_noise(
    sentences: list[list[int]],
    tokenizer: Tokenizer,
    settings: NoiseSettings,
    rng: np.random.Generator,
) -> list[int]:
    if settings.shuffle_sentences:
        sentences = [sentences[index] for index in rng.permutation(len(sentences))]
    words = [word for sentence in sentences for word in _words(sentence, tokenizer)]
    spans = _span_lengths(round(settings.mask_share * len(words)), settings.mean_span, rng)

    # Each span takes its own gap among the words that stay, so none overlap or touch. Where
    # there are too few gaps, the surplus spans join the last.
    gaps = len(words) - sum(spans) + 1
    if len(spans) > gaps:
        spans[gaps - 1 :] = [sum(spans[gaps - 1 :])]
    chosen_gaps = np.sort(rng.choice(gaps, size=len(spans), replace=False))

    noised: list[list[int]] = []
    position = masked = 0
    for gap, span in zip(chosen_gaps, rng.permutation(spans), strict=True):
        noised += [*words[position : gap + masked], [tokenizer.mask]]
        masked += span
        position = gap + masked
    return list(chain(*noised, *words[position:]))


def _words(sentence: list[int], tokenizer: Tokenizer) -> list[list[int]]:
    words: list[list[int]] = []
    for token in sentence:
        if not words or tokenizer.begins_word[token]:
            words.append([])
        words[-1].append(token)
    return words


def _span_lengths(total: int, mean: float, rng: np.random.Generator) -> list[int]:
    """Return Poisson lengths that add up to `total`. A span of 0 inserts a mask, as in BART."""
    spans = []
    while total > 0:
        spans.append(min(int(rng.poisson(mean)), total))
        total -= spans[-1]
    return spans
