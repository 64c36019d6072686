"""Each document's measures, and their means beside those of the baselines."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from joblib import Parallel, cpu_count, delayed

from lsum_core.checks.counts import FlagCounter
from lsum_core.documents.document import Document
from lsum_core.evaluation.baselines import BASELINES, LEAD_WORDS
from lsum_core.evaluation.stored import Evaluation, Row
from lsum_core.metrics.intervals import RESAMPLES, SEED, Measures, difference, estimate
from lsum_core.metrics.novelty import novelty
from lsum_core.metrics.readability import grades
from lsum_core.metrics.rouge import rouge_measures
from lsum_core.metrics.scores import TITLES, Estimate, Scores

SCORING_LIBRARIES = ("rouge-score", "nltk", "textstat", "pyphen", "wordfreq", "numpy", "scipy")
METHOD = {"stemmed": True, "resamples": RESAMPLES, "seed": SEED, "lead_words": LEAD_WORDS}
DOCUMENTS_A_PROCESS = 50  # Fewer are not worth a process, which takes seconds to start.


@dataclass(frozen=True)
class DocumentMeasures:
    """One document's measures: of the summary, each baseline, the source and the reference."""

    row: Row
    baselines: dict[str, Measures]
    source: Measures
    reference: Measures


def evaluation(
    name: str,
    summaries: Sequence[str],
    documents: Sequence[Document],
    settings: Mapping[str, Any] = {},
) -> Evaluation:
    return averaged(name, measure_all(summaries, documents), settings)


def measure_all(summaries: Sequence[str], documents: Sequence[Document]) -> list[DocumentMeasures]:
    """Measure each summary against its document, on this machine's cores."""
    processes = max(1, min(cpu_count(), len(documents) // DOCUMENTS_A_PROCESS))
    pairs = zip(summaries, documents, strict=True)
    return Parallel(processes)(delayed(measure)(*pair) for pair in pairs)


def measure(summary: str, document: Document) -> DocumentMeasures:
    source, reference = document.text, document.summary
    flags = FlagCounter(source).count

    @cache  # A baseline often equals another, or the system.
    def measures(text: str) -> dict[str, float]:
        return (
            rouge_measures(text, reference)
            | _readability(text)
            | novelty(text, source)
            | flags(text)
        )

    row = Row(
        id=document.id,
        source=source,
        reference=reference,
        summary=summary,
        measures=measures(summary),
    )
    baselines: dict[str, Measures] = {
        name: measures(baseline(source)) for name, baseline in BASELINES.items()
    }
    experts = _readability(reference) | novelty(reference, source) | flags(reference)
    return DocumentMeasures(row, baselines, _readability(source), experts)


def averaged(
    name: str,
    measured: Sequence[DocumentMeasures],
    settings: Mapping[str, Any],
    libraries: Iterable[str] = (),
) -> Evaluation:
    baselines = {key: _means([each.baselines[key] for each in measured]) for key in BASELINES}
    best = max(baselines, key=lambda key: baselines[key]["rouge1"].mean or 0)
    pairs = [(each.row.measures, each.baselines[best]) for each in measured]
    source = _means([each.source for each in measured])
    reference = _means([each.reference for each in measured])
    scores = Scores(
        n=len(measured),
        metrics=_means([each.row.measures for each in measured]),
        baselines=baselines,
        best_baseline=best,
        differences={key: difference(pairs, key) for key in TITLES},
        source={key: value for key, value in source.items() if value.mean is not None},
        reference={key: value for key, value in reference.items() if value.mean is not None},
        libraries={name: _version(name) for name in ("lsum", *SCORING_LIBRARIES, *libraries)},
        settings={**settings, "scoring": METHOD},
    )
    return Evaluation(name, scores, [each.row for each in measured])


def _readability(text: str) -> dict[str, float]:
    return grades(text) | {"words": len(text.split())}


def _means(rows: Sequence[Measures]) -> dict[str, Estimate]:
    return {key: estimate([row[key] for row in rows if key in row]) for key in TITLES}


def _version(library: str) -> str:
    try:
        return version(library)
    except PackageNotFoundError:  # A submitted job has lsum as plain folders.
        return "unknown"
