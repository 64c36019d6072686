"""The extractive oracle of Guo et al., as their paper defines it and as their code makes it."""

from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, LinearConstraint, milp

from lsum_core.metrics.ngrams import Counts, ngram_counts
from lsum_core.metrics.rouge import stemmed_words
from lsum_core.text.sentences import split_sentences


def best_set(sentences: Sequence[str], reference: str) -> list[int]:
    """Return the indices of the sentences that together have the highest ROUGE-2 F1.

    The search is exact, except that a bigram which spans two sentences earns nothing. F1 is a
    ratio of hits to length, so each round maximises the hits less the length at the best ratio so
    far, until the ratio stops rising (Dinkelbach's method).
    """
    words = list(map(stemmed_words, sentences))
    counts, wanted = ngram_counts(words, stemmed_words(reference), 2)
    sizes = np.array(list(map(len, words)))
    best, ratio = np.zeros(len(words), dtype=bool), Fraction(0)
    chosen = counts.sum(1) > 0
    while hits := int(np.minimum(counts[chosen].sum(0), wanted).sum()):
        if (found := Fraction(hits, int(sizes[chosen].sum() - 1 + wanted.sum()))) <= ratio:
            break
        best, ratio = chosen, found
        # These are whole numbers, so that the solver's tolerance cannot hide a better set.
        chosen = _most_profitable(counts, wanted, ratio.denominator, ratio.numerator * sizes)
    return np.flatnonzero(best).tolist()


def best_for_each(sentences: Sequence[str], reference: str) -> list[int]:
    """Return, for each sentence of the reference, the first index with the highest ROUGE-2 F1."""
    words = list(map(stemmed_words, sentences))
    bigrams = [Counter(pairwise(each)) for each in words]
    chosen = []
    for sentence in split_sentences(reference) if sentences else ():
        wanted = Counter(pairwise(stemmed_words(sentence)))
        scores = [(wanted & own).total() / max(1, wanted.total() + own.total()) for own in bigrams]
        chosen.append(scores.index(max(scores)))
    return chosen


ORACLES: dict[str, Callable[[Sequence[str], str], list[int]]] = {
    "oracle": best_set,
    "oracle-per-sentence": best_for_each,
}


def extract(oracle: str, text: str, reference: str) -> str:
    sentences = split_sentences(text)
    return "\n".join(sentences[number] for number in ORACLES[oracle](sentences, reference))


def _most_profitable(
    counts: Counts, wanted: Counts, reward: int, costs: Counts
) -> NDArray[np.bool]:
    """Return a mask of the sentences that maximise `reward` times their hits, less `costs`."""
    counts = np.minimum(counts, wanted)
    chosen = reward * counts.sum(1) > costs  # No other sentence pays, even alone.
    counts, costs = counts[chosen], costs[chosen]
    # Only a bigram that could be hit too often needs a variable, for its clipped count.
    clipped = counts.sum(0) > wanted
    if extra := int(clipped.sum()):
        gains = np.r_[reward * counts[:, ~clipped].sum(1) - costs, np.full(extra, reward)]
        solution = milp(
            -gains,
            integrality=np.arange(len(gains)) < len(costs),
            bounds=Bounds(0, np.r_[np.ones(len(costs)), wanted[clipped]]),
            constraints=LinearConstraint(np.c_[counts[:, clipped].T, -np.eye(extra)], lb=0),
            options={"mip_rel_gap": 0},
        )
        chosen[np.flatnonzero(chosen)] = solution.x[: len(costs)] > 0.5
    return chosen
