"""Seeded 95% percentile bootstrap intervals, with the document as the unit."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from lsum_core.metrics.scores import Estimate

RESAMPLES = 2000
SEED = 0
_AT_ONCE = 100  # Drawing this many resamples at a time bounds the memory.

Measures = Mapping[str, float]


def estimate(values: Sequence[float]) -> Estimate:
    if not len(values):
        return Estimate()
    rng, sample = np.random.default_rng(SEED), np.array(values, dtype=float)
    shape = _AT_ONCE, len(sample)
    means = [rng.choice(sample, shape).mean(1) for _ in range(RESAMPLES // _AT_ONCE)]
    low, high = np.percentile(means, [2.5, 97.5])
    return Estimate(mean=round(sample.mean(), 4), low=round(low, 4), high=round(high, 4))


def difference(pairs: Iterable[tuple[Measures, Measures]], key: str) -> Estimate:
    """Estimate the mean of first minus second, over the pairs in which both have the measure."""
    return estimate([a[key] - b[key] for a, b in pairs if key in a and key in b])
