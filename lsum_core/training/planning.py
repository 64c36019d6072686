"""How well a planner ranks a document's sentences, beside how well `extract`'s rules do."""

from collections.abc import Sequence

import numpy as np

from lsum_core.checks.source import ParsedSource
from lsum_core.summarizers.extract.selection import by_need
from lsum_core.summarizers.extract.topics import items
from lsum_core.text.tokenizer import Tokenizer
from lsum_core.text.window import InputSettings, encode_source


def auc(scores: Sequence[float], labels: Sequence[int]) -> float | None:
    """Return the chance that a sentence labelled 1 outscores one labelled 0, if there are both."""
    chosen = np.array(labels, bool)
    ones, zeros = np.array(scores)[chosen, None], np.array(scores)[~chosen]
    if not ones.size or not zeros.size:
        return None
    return float((ones > zeros).mean() + (ones == zeros).mean() / 2)


def scores_by_rules(text: str, tokenizer: Tokenizer, window: InputSettings) -> list[float]:
    """Score each sentence in the model's window: the sooner `extract` takes it, the higher."""
    source = ParsedSource(text)
    needed = list(dict.fromkeys(item.statement for item in by_need(items(source))))
    return [
        next((len(needed) - rank for rank, each in enumerate(needed) if each.has(span)), 0)
        for span in encode_source(source, tokenizer, window).seen(source)
    ]
