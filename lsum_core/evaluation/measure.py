"""Means over documents with their intervals, beside those of copying the source."""

from collections.abc import Sequence

import numpy as np

from lsum_core.documents.document import Document
from lsum_core.evaluation.readability import GRADES, grades
from lsum_core.evaluation.rouge import ROUGES, rouge
from lsum_core.evaluation.scores import Estimate, Scores

RESAMPLES = 2000


def estimate(values: Sequence[float]) -> Estimate:
    if not values:
        return Estimate()
    rng, sample = np.random.default_rng(0), np.array(values)
    means = [rng.choice(sample, len(sample)).mean() for _ in range(RESAMPLES)]
    low, high = np.percentile(means, [2.5, 97.5])
    return Estimate(mean=round(sample.mean(), 4), low=round(low, 4), high=round(high, 4))


def score(summaries: Sequence[str], documents: Sequence[Document]) -> Scores:
    sources = [document.text for document in documents]
    metrics = _measure(summaries, documents)
    copy = metrics if summaries == sources else _measure(sources, documents)
    return Scores(n=len(documents), metrics=metrics, baselines={"copy": copy})


def _measure(summaries: Sequence[str], documents: Sequence[Document]) -> dict[str, Estimate]:
    rows = [
        rouge(summary, document.summary) | grades(summary)
        for summary, document in zip(summaries, documents, strict=True)
    ]
    return {key: estimate([row[key] for row in rows if key in row]) for key in (*ROUGES, *GRADES)}
