"""How the reading grades spread over the documents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from lsum_core.metrics.readability import GRADES, paper_grades
from lsum_jobs.report.groups import EXPERT, Group, Kind

TOP_GRADE = 30  # Grades are capped, since a summary with no full stop can grade in the hundreds.


@dataclass(frozen=True)
class Histogram:
    counts: list[int]  # one bin per grade; the first and the last take all beyond them
    median: float | None


@dataclass(frozen=True)
class Distribution:
    name: str
    kind: Kind
    histograms: list[Histogram]  # in the order of GRADES


def distributions(group: Group) -> Iterator[Distribution]:
    for which, (system, *_) in group.inputs().items():
        yield _of(
            f"source{which}", "source", [paper_grades(r.source) for r in system.evaluation.rows]
        )
    yield _of(
        EXPERT, "reference", [paper_grades(row.reference) for row in group.first.evaluation.rows]
    )
    for system in group.systems:
        yield _of(system.name, "system", [row.measures for row in system.evaluation.rows])


def _of(name: str, kind: Kind, measures: Sequence[dict[str, float]]) -> Distribution:
    columns = ([row[key] for row in measures if key in row] for key in GRADES)
    return Distribution(name, kind, list(map(_histogram, columns)))


def _histogram(values: list[float]) -> Histogram:
    counts, _ = np.histogram(np.clip(values, 0, TOP_GRADE), TOP_GRADE, (0, TOP_GRADE))
    return Histogram(counts.tolist(), median(values) if values else None)
