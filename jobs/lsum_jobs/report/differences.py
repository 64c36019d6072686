"""Paired differences: each system minus the first of its group, and minus the best baseline."""

from collections.abc import Iterator
from dataclasses import dataclass

from lsum_core.metrics.intervals import difference
from lsum_core.metrics.scores import Estimate
from lsum_jobs.report.formats import PAPERS_MEASURES
from lsum_jobs.report.groups import Group, TableRow
from lsum_jobs.report.systems import System


@dataclass(frozen=True)
class PairedDifference:
    against: str
    lines: list[TableRow]

    def reach(self, key: str) -> float:
        """Return how far from 0 a measure's intervals go, which sets the scale of its column."""
        estimates = [line.estimate(key) for line in self.lines]
        return max(abs(bound or 0) for e in estimates for bound in (e.low, e.high)) or 1


def comparisons(group: Group) -> Iterator[PairedDifference]:
    if others := group.systems[1:]:
        lines = [TableRow(system.name, "system", _minus(system, group.first)) for system in others]
        yield PairedDifference(group.first.name, lines)
    for which, systems in group.inputs().items():
        best = systems[0].evaluation.scores.best_baseline
        lines = [TableRow(s.name, "system", s.evaluation.scores.differences) for s in systems]
        yield PairedDifference(f"the best baseline, {best}{which}", lines)


def _minus(system: System, first: System) -> dict[str, Estimate]:
    pairs = [(row.measures, first.rows[key].measures) for key, row in system.rows.items()]
    return {key: difference(pairs, key) for key in PAPERS_MEASURES}
