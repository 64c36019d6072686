"""Extractive labels as in Yu et al.: greedy on the mean of ROUGE-1, ROUGE-2 and ROUGE-L F1.

rouge-score would take seconds a document for the hundreds of sets that the search tries, so the
same scores are computed here from counts. A bigram never spans two source sentences.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq

from lsum_core.metrics.ngrams import ngram_counts
from lsum_core.metrics.rouge import stemmed_words


def oracle_labels(sentences: Sequence[str], summary: str) -> list[int]:
    """Return 1 for each sentence of the set that best matches the summary, and 0 for the rest."""
    summary_words = stemmed_words(summary)
    codes = {word: code for code, word in enumerate(dict.fromkeys(summary_words), 1)}
    reference = [codes[word] for word in summary_words]
    candidates = [[codes.get(word, 0) for word in stemmed_words(text)] for text in sentences]
    overlaps = [_NgramOverlap(candidates, reference, n) for n in (1, 2)]

    chosen = np.zeros(len(candidates), dtype=bool)
    best = 0.0
    while reference and not chosen.all():
        scores = sum(overlap.f1_on_adding_each(chosen) for overlap in overlaps)
        scores = np.where(chosen, 0, scores + _lcs_f1_on_adding_each(chosen, candidates, reference))
        if scores.max() <= best:
            break
        best, chosen[scores.argmax()] = scores.max(), True
    return chosen.astype(int).tolist()


class _NgramOverlap:
    def __init__(self, candidates: list[list[int]], reference: list[int], n: int) -> None:
        self.counts, self.wanted = ngram_counts(candidates, reference, n)
        self.sizes = np.array([max(0, len(words) - n + 1) for words in candidates])

    def f1_on_adding_each(self, chosen: NDArray[np.bool]) -> NDArray[np.float64]:
        shared = np.minimum(self.counts + self.counts[chosen].sum(0), self.wanted).sum(1)
        return 2 * shared / np.maximum(1, self.sizes + self.sizes[chosen].sum() + self.wanted.sum())


def _lcs_f1_on_adding_each(
    chosen: NDArray[np.bool], candidates: list[list[int]], reference: list[int]
) -> NDArray[np.float64]:
    extract = list(chain.from_iterable(candidates[index] for index in np.flatnonzero(chosen)))
    scores, position = [], 0
    for words, taken in zip(candidates, chosen, strict=True):
        longer = extract[:position] + words + extract[position:]
        scores.append(2 * LCSseq.similarity(longer, reference) / (len(longer) + len(reference)))
        position += len(words) if taken else 0
    return np.array(scores)
