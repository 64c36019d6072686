"""A target's style, measured a few sentences at a time, for a model that learns controls.

Passages differ far more than whole summaries do, and a summary has some ten of them. So a few
hundred pairs teach what would take many thousands with one label for each summary.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from lsum_core.checks.source import ParsedSource
from lsum_core.metrics.novelty import novelty
from lsum_core.metrics.readability import words_and_syllables
from lsum_core.models.controls import Conditioning, Style, conditioning_for
from lsum_core.text.sentences import sentence_spans
from lsum_core.text.tokenizer import Tokenizer

PASSAGE_WORDS = 30  # the fewest, so that a heading is never a passage of its own

Passage = Sequence[float]  # its count of tokens, and then its style


def passages(summary: str, source: str, tokenizer: Tokenizer) -> list[Passage]:
    numbers = ParsedSource(source).numbers
    measured: list[Passage] = []
    for text in _split(summary):
        new = novelty(text, source)
        verdicts = [finding.verdict for finding in numbers.judge(text)]
        style = Style(
            *words_and_syllables(text),
            source_words=1 - new.get("novel_1grams", 100) / 100,
            source_phrases=1 - new.get("novel_3grams", 100) / 100,
            numbers=100 * verdicts.count("supported") / max(1, len(text.split())),
            invents="unsupported" in verdicts,
        )
        measured.append([len(tokenizer.encode(text)), *map(float, style)])
    return measured


def _split(summary: str) -> list[str]:
    """Cut a summary into passages, each with the space before it. A short rest joins the last."""
    ends = [0]
    for _, end in sentence_spans(summary):
        if len(summary[ends[-1] : end].split()) >= PASSAGE_WORDS:
            ends.append(end)
    ends = [*(ends[:-1] or [0]), len(summary)]
    return [summary[start:end] for start, end in pairwise(ends)]


def target_conditioning(
    target: list[int], measured: Sequence[Passage], tokenizer: Tokenizer
) -> Conditioning:
    """Return the conditioning under which each token of a target, <s> to </s>, is written."""
    table = np.array(measured)
    places = np.arange(len(target)) - len(tokenizer.opening)
    passage = np.searchsorted(table[:-1, 0].cumsum(), places, side="right")
    begins = tokenizer.begins_word[target]
    return conditioning_for(table[passage, 1:], begins[::-1].cumsum()[::-1])


def typical_style(targets: Sequence[Sequence[Passage]]) -> Style:
    """Return the passages' median style, but the mean of `numbers`, which a few passages hold."""
    styles = Style(*np.concatenate(targets)[:, 1:].T)
    medians = Style(*np.median(styles, axis=1).tolist())
    return medians._replace(numbers=float(np.mean(styles.numbers)))
