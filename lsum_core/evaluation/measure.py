"""Each document's measures, and their means beside those of the baselines."""

import logging
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from time import monotonic
from typing import Any

from joblib import Parallel, cpu_count, delayed
from tqdm import tqdm

from lsum_core.checks.checker import RULES_ONLY
from lsum_core.documents.document import Document
from lsum_core.evaluation.baselines import BASELINES, LEAD_WORDS
from lsum_core.evaluation.scorer import Scorer, readability
from lsum_core.evaluation.settings import BERTSCORE_MODEL, NO_MODELS, ScoringModels
from lsum_core.evaluation.stored import Evaluation, Row
from lsum_core.metrics.degeneracy import MOST_DEGENERATE
from lsum_core.metrics.intervals import RESAMPLES, SEED, Measures, difference, estimate
from lsum_core.metrics.scores import TITLES, Estimate, Scores
from lsum_core.settings import DeviceName

log = logging.getLogger(__name__)

SCORING_LIBRARIES = (
    *("rouge-score", "sacrebleu", "nltk", "textstat", "pyphen", "wordfreq", "numpy", "scipy"),
)
METHOD = {"stemmed": True, "resamples": RESAMPLES, "seed": SEED, "lead_words": LEAD_WORDS}
DOCUMENTS_A_PROCESS = 50  # Fewer are not worth a process, which takes seconds to start.
SECONDS_BETWEEN_LINES = 60  # of progress, where there is no terminal to draw a bar in

# These compare a summary with the reference, so the reference has none of its own.
_OVERLAPS = ("rouge", "sari", "bertscore")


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
    models: ScoringModels = NO_MODELS,
    device: DeviceName = "auto",
    circular: Mapping[str, str] = {},
) -> Evaluation:
    measured = measure_all(summaries, documents, models, device)
    return averaged(name, measured, settings, models, circular)


def measure_all(
    summaries: Sequence[str],
    documents: Sequence[Document],
    models: ScoringModels = NO_MODELS,
    device: DeviceName = "auto",
) -> list[DocumentMeasures]:
    """Measure each summary against its document, on this machine."""
    pairs = zip(summaries, documents, strict=True)
    if models.names:  # One copy of a model keeps all the cores busy.
        scorer = Scorer.load(models, device)
        measured = (measure(*pair, scorer) for pair in pairs)
    else:
        processes = max(1, min(cpu_count(), len(documents) // DOCUMENTS_A_PROCESS))
        measured = Parallel(processes, return_as="generator")(delayed(measure)(*p) for p in pairs)
    return list(with_progress(measured, len(documents)))


def with_progress(measured: Iterable[DocumentMeasures], total: int) -> Iterator[DocumentMeasures]:
    if sys.stderr.isatty():
        yield from tqdm(measured, "Scoring", total, unit="document")
        return
    last_line = monotonic()
    for done, each in enumerate(measured, 1):
        if monotonic() - last_line >= SECONDS_BETWEEN_LINES:
            log.info("Scored %d of %d documents.", done, total)
            last_line = monotonic()
        yield each


def measure(summary: str, document: Document, scorer: Scorer | None = None) -> DocumentMeasures:
    source, reference = document.text, document.summary
    measures = (scorer or Scorer()).of(document)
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
    experts = {k: v for k, v in measures(reference).items() if not k.startswith(_OVERLAPS)}
    return DocumentMeasures(row, baselines, readability(source), experts)


def averaged(
    name: str,
    measured: Sequence[DocumentMeasures],
    settings: Mapping[str, Any],
    models: ScoringModels,
    circular: Mapping[str, str],
    libraries: Iterable[str] = (),
) -> Evaluation:
    baselines = {key: _means([each.baselines[key] for each in measured]) for key in BASELINES}
    best = max(baselines, key=lambda key: baselines[key]["rouge1"].mean or 0)
    pairs = [(each.row.measures, each.baselines[best]) for each in measured]
    metrics = _means([each.row.measures for each in measured])
    source = _means([each.source for each in measured])
    reference = _means([each.reference for each in measured])
    libraries = [
        *SCORING_LIBRARIES,
        *libraries,
        *(["torch", "transformers"] if models.names else []),
    ]
    scores = Scores(
        n=len(measured),
        metrics=metrics,
        baselines=baselines,
        best_baseline=best,
        differences={key: difference(pairs, key) for key in TITLES},
        source={key: value for key, value in source.items() if value.mean is not None},
        reference={key: value for key, value in reference.items() if value.mean is not None},
        libraries={name: _version(name) for name in ("lsum", *libraries)},
        settings={**settings, "scoring": METHOD | models.record()},
        degenerate=(metrics["degenerate"].mean or 0) > MOST_DEGENERATE,
        circular=dict(circular),
        not_checked=not_checked(models),
    )
    return Evaluation(name, scores, [each.row for each in measured])


def not_checked(models: ScoringModels) -> list[str]:
    """Return sentences that say what scores from these models leave out."""
    notes = [] if models.entailment else [RULES_ONLY]
    if not models.bertscore:
        notes.append("BERTScore was not measured.")
    elif models.bertscore != BERTSCORE_MODEL:
        notes.append(f"BERTScore is not from {BERTSCORE_MODEL}, so it is not BioLaySumm's.")
    return notes + [f"{name} could not be downloaded." for name in models.unavailable]


def _means(rows: Sequence[Measures]) -> dict[str, Estimate]:
    return {key: estimate([row[key] for row in rows if key in row]) for key in TITLES}


def _version(library: str) -> str:
    try:
        return version(library)
    except PackageNotFoundError:  # A submitted job has lsum as plain folders.
        return "unknown"
