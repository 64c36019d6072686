"""What a reader keeps out of a paper's text. It is named in a note, and tables go to the check."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from lsum_core.documents.document import Document

TABLES, FIGURES, BOXES = "tables", "figures and captions", "boxes"
MOST_CELLS = 20_000  # of one table; a larger one is raw data, and no result that a summary quotes


@dataclass
class Omitted:
    kinds: set[str] = field(default_factory=set)
    asides: list[str] = field(default_factory=list)  # the lines of tables and boxes

    def add(self, kind: str, lines: Sequence[str] = ()) -> None:
        self.kinds.add(kind)
        self.asides += filter(None, lines)

    def noted_in(self, document: Document) -> Document:
        if not self.kinds:
            return document
        note = f"Left out of its text: {', '.join(sorted(self.kinds))}."
        if self.asides and (checked := [kind for kind in (TABLES, BOXES) if kind in self.kinds]):
            note += f" A check of the whole paper reads the {' and '.join(checked)}."
        return replace(document, notes=(*document.notes, note), asides=tuple(self.asides))


def table_lines(caption: str, rows: Sequence[Sequence[str]]) -> list[str]:
    """Return a table as sentences, in which a value has its row's and its column's name."""
    rows = [[" ".join(cell.split()) for cell in row] for row in rows if any(map(str.strip, row))]
    if sum(map(len, rows)) > MOST_CELLS:
        rows = []
    lines = [" ".join(caption.split()), *_sentences(rows)]
    return [line if line.endswith(".") else f"{line}." for line in lines if line]


def _sentences(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    for number, (label, *values) in enumerate(rows):
        names = rows[0][1:] if number and len(rows[0]) == 1 + len(values) else [""] * len(values)
        named = (f"{name}: {x}" if name else x for name, x in zip(names, values, strict=True) if x)
        yield ", ".join(filter(None, [label, "; ".join(named)]))
