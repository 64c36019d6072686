"""Grouping the systems that can be compared: those scored against the same references."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

from lsum_core.metrics.scores import TITLES, Estimate, Scores, circular_notes
from lsum_jobs.report.systems import System

FEW_DOCUMENTS = 50  # On fewer, a bootstrap interval is itself too uncertain to rank by.
EXPERT = "expert"

EARLIER = "An earlier release scored this, without truth, SARI or BERTScore."

Kind = Literal["system", "baseline", "source", "reference"]


@dataclass(frozen=True)
class TableRow:
    name: str
    kind: Kind
    estimates: dict[str, Estimate]
    split: str = ""
    degenerate: bool = False
    circular: dict[str, str] = field(default_factory=dict)
    not_checked: Sequence[str] = ()

    @classmethod
    def of(cls, system: System, estimates: dict[str, Estimate]) -> Self:
        scores = system.scores
        marks = scores.degenerate, system.circular, scores.not_checked
        return cls(system.name, "system", estimates, system.split, *marks)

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
        return self.first.scores.n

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

    @property
    def has_truth(self) -> bool:
        return any(system.scores.has_truth for system in self.systems)

    def footnotes(self, keys: Iterable[str]) -> list[str]:
        """Return what a reader must know of a table of these measures, system by system."""
        keys, notes = list(keys), []
        for system in self.systems:
            for note in filter(None, (system.scores.leak_note(), system.scores.degeneracy_note())):
                notes.append(f"{system.name}: {note}")
            notes += circular_notes(system.circular, keys, system.name)
        whose: dict[str, list[str]] = {}
        for system in self.systems:
            for gap in system.scores.not_checked if system.scores.has_truth else [EARLIER]:
                whose.setdefault(gap, []).append(system.name)
        notes += [f"{', '.join(names)}: {gap}" for gap, names in whose.items()]
        if unlike := [TITLES[key] for key in keys if not self._scored_alike(key)]:
            notes.append(f"Scored with different models, so not comparable: {', '.join(unlike)}.")
        return notes

    def _scored_alike(self, key: str) -> bool:
        having = [s for s in self.systems if s.scores.metrics.get(key, Estimate()).mean is not None]
        return all(system.scored_alike(having[0], key) for system in having)

    def inputs(self) -> dict[str, list[System]]:
        """Group the systems by the source texts that they read, keyed by a suffix for labels."""
        alike = _split(self.systems, lambda s: frozenset((k, r.source) for k, r in s.rows.items()))
        return {f" (input of {each[0].name})" * (len(alike) > 1): each for each in alike}

    def lines(self) -> Iterator[TableRow]:
        """Yield the table's rows. A degenerate system comes after all the others."""
        systems = [TableRow.of(system, system.scores.metrics) for system in self.systems]
        yield from (line for line in systems if not line.degenerate)
        scores = {which: _fullest(each) for which, each in self.inputs().items()}
        for which in scores:
            for name, estimates in scores[which].baselines.items():
                yield TableRow(f"{name} baseline{which}", "baseline", estimates)
        for which in scores:
            yield TableRow(f"source{which}", "source", scores[which].source)
        yield TableRow(EXPERT, "reference", _fullest(self.systems).reference)
        yield from (line for line in systems if line.degenerate)


def _fullest(systems: Sequence[System]) -> Scores:
    """Return the first scores that leave out least, to take the baselines and the expert from."""
    scores = (system.scores for system in systems)
    return min(scores, key=lambda each: (not each.has_truth, len(each.not_checked)))


def grouped(systems: Sequence[System]) -> list[Group]:
    ranked = sorted(systems, key=lambda system: system.scores.degenerate)
    first, *others = _split(ranked, lambda s: (s.scores.n, frozenset(s.rows)))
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
