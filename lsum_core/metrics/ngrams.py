"""N-grams of words, and their counts against a reference, from which ROUGE-N follows."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int64]
Words = Sequence[Hashable]


def ngrams(words: Words, n: int) -> Iterator[tuple[Hashable, ...]]:
    return zip(*(words[start:] for start in range(n)), strict=False)


def ngram_counts(sentences: Sequence[Words], reference: Words, n: int) -> tuple[Counts, Counts]:
    """Count the reference's n-grams in each sentence [sentence, n-gram], and in itself [n-gram]."""
    wanted = Counter(ngrams(reference, n))
    column = {ngram: number for number, ngram in enumerate(wanted)}
    counts = np.zeros((len(sentences), len(wanted)), dtype=np.int64)
    for row, words in enumerate(sentences):
        for ngram in filter(column.__contains__, ngrams(words, n)):
            counts[row, column[ngram]] += 1
    return counts, np.array(list(wanted.values()), dtype=np.int64)
