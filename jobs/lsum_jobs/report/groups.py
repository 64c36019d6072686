"""Grouping the systems that can be compared: those scored against the same references."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from lsum_core.metrics.scores import Estimate
from lsum_jobs.report.systems import System

FEW_DOCUMENTS = 50  # On fewer, a bootstrap interval is itself too uncertain to rank by.
EXPERT = "expert"

Kind = Literal["system", "baseline", "source", "reference"]


@dataclass(frozen=True)
class TableRow:
    name: str
    kind: Kind
    estimates: dict[str, Estimate]
    split: str = ""

    def estimate(self, key: str) -> Estimate:
        return self.estimates.get(key, Estimate())


@dataclass(frozen=True)
class Group:
    systems: list[System]
    apart: str  # why it is not compared with the first group

    @property
    def first(self) -> System:
        return self.systems[0]

    @property
    def n(self) -> int:
        return self.first.evaluation.scores.n

    @property
    def is_small(self) -> bool:
        return self.n < FEW_DOCUMENTS

    @property
    def title(self) -> str:
        splits = {system.split for system in self.systems} - {""}
        split = f"{splits.pop()} " if len(splits) == 1 else ""
        return f"{self.n:,} {split}document{'s' * (self.n != 1)}"

    @property
    def notes(self) -> list[str]:
        notes = [self.apart] if self.apart else []
        if any(system.split == "validation" for system in self.systems):
            notes.append("Validation rows also chose a run's checkpoint, so they flatter it.")
        if self.is_small:
            notes.append("These few documents show that a system works, and rank nothing.")
        return notes

    def inputs(self) -> dict[str, list[System]]:
        """Group the systems by the source texts that they read, keyed by a suffix for labels."""
        alike = _split(self.systems, lambda s: frozenset((k, r.source) for k, r in s.rows.items()))
        return {f" (input of {each[0].name})" * (len(alike) > 1): each for each in alike}

    def lines(self) -> Iterator[TableRow]:
        for system in self.systems:
            yield TableRow(system.name, "system", system.evaluation.scores.metrics, system.split)
        scores = {which: each[0].evaluation.scores for which, each in self.inputs().items()}
        for which in scores:
            for name, estimates in scores[which].baselines.items():
                yield TableRow(f"{name} baseline{which}", "baseline", estimates)
        for which in scores:
            yield TableRow(f"source{which}", "source", scores[which].source)
        yield TableRow(EXPERT, "reference", self.first.evaluation.scores.reference)


def grouped(systems: Sequence[System]) -> list[Group]:
    first, *others = _split(systems, lambda s: (s.evaluation.scores.n, frozenset(s.rows)))
    return [Group(first, ""), *(Group(each, _why_apart(each[0], first[0])) for each in others)]


def _split(systems: Sequence[System], key: Callable[[System], Hashable]) -> list[list[System]]:
    alike: dict[Hashable, list[System]] = {}
    for system in systems:
        alike.setdefault(key(system), []).append(system)
    return list(alike.values())


def _why_apart(system: System, first: System) -> str:
    shared = len(system.rows.keys() & first.rows.keys())
    return (
        f"Not comparable with {first.name}: its {len(first.rows):,} documents and these "
        f"{len(system.rows):,} have {shared:,} in common, by id and reference. To pair them, score "
        "both on the same data, with the same limit."
    )
