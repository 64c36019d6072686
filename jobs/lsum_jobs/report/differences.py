"""Paired differences: each system minus the first of its group, and minus the best baseline."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from lsum_core.metrics.intervals import difference
from lsum_jobs.report.formats import PAPERS_MEASURES, TRUTH_MEASURES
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
        yield PairedDifference(group.first.name, [_minus(each, group.first) for each in others])
    for which, systems in group.inputs().items():
        lines = [TableRow.of(system, system.scores.differences) for system in systems]
        yield PairedDifference(
            f"the best baseline, {systems[0].scores.best_baseline}{which}", lines
        )


def _minus(system: System, first: System) -> TableRow:
    """Return the differences in the measures that compare. Each is circular if either side is."""
    pairs = [(row.measures, first.rows[key].measures) for key, row in system.rows.items()]
    keys = (key for key in (*TRUTH_MEASURES, *PAPERS_MEASURES) if system.scored_alike(first, key))
    line = TableRow.of(system, {key: difference(pairs, key) for key in keys})
    return replace(line, circular=first.circular | system.circular)
