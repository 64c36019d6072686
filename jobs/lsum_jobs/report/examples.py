"""Documents to read side by side, with what each summary copied."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

from lsum_core.metrics.copied_spans import copied_spans
from lsum_jobs.report.groups import EXPERT, Group, Kind
from lsum_jobs.report.systems import Key


@dataclass(frozen=True)
class Text:
    name: str
    kind: Kind
    pieces: list[str]  # the text in pieces, of which every second one is copied from the source
    rouge1: float | None = None


@dataclass(frozen=True)
class ShownDocument:
    id: str
    opening: str  # the reference's first line, which is often its title
    texts: list[Text]


def examples(group: Group, most: int) -> Iterator[ShownDocument]:
    """Yield documents at even steps of the first system's ROUGE-1, so as to flatter no system."""
    rows = group.first.rows
    ranked = sorted(rows, key=lambda key: -rows[key].measures["rouge1"])
    count = min(most, len(ranked))
    for index in range(count):
        name, reference = key = ranked[int((index + 0.5) * len(ranked) / count)]
        yield ShownDocument(name, reference.partition("\n")[0], list(_texts(group, key)))


def _texts(group: Group, key: Key) -> Iterator[Text]:
    for which, (system, *_) in group.inputs().items():
        yield Text(f"source{which}", "source", [system.rows[key].source])
    first = group.first.rows[key]
    yield Text(EXPERT, "reference", _pieces(first.reference, first.source))
    for system in group.systems:
        row = system.rows[key]
        yield Text(system.name, "system", _pieces(row.summary, row.source), row.measures["rouge1"])


def _pieces(summary: str, source: str) -> list[str]:
    cuts = [0, *chain.from_iterable(copied_spans(summary, source)), len(summary)]
    return [summary[start:end] for start, end in pairwise(cuts)]
