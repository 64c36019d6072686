"""The rows of a backlog, read once and then kept on a local disk, so that memory stays flat."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lsum_core.documents.columns import Columns
from lsum_core.documents.document import BadRow, Cells, Document
from lsum_core.documents.selection import select
from lsum_core.documents.workbook import TypedCell
from lsum_core.errors import UserError
from lsum_jobs.bulk.header import Header
from lsum_jobs.bulk.work import Work


class Spool:
    """A list on disk, which is appended to and then read in order any number of times."""

    def __init__(self, path: Path) -> None:
        self._path, self._length = path, 0
        path.write_bytes(b"")

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        with self._path.open("rb") as stream:
            for _ in range(self._length):
                yield pickle.load(stream)

    def append(self, item: object) -> None:
        with self._path.open("ab") as stream:
            pickle.dump(item, stream)
        self._length += 1


@dataclass(frozen=True)
class Entry:
    """A row of the output before its outcome. It has either a document or an error."""

    cells: dict[str, object]  # the user's own, by the output's columns
    place: str = ""
    document: Document | None = None
    key: str = ""
    error: str | None = None


class Backlog:
    def __init__(self, work: Work, columns: Columns, path: Path) -> None:
        self._work, self._needed = work, columns.needed
        self.entries, self.header = Spool(path), Header()
        self.first_error: str | None = None
        self.documents = 0

    def add_all(self, documents: Iterable[Document]) -> None:
        for document in documents:
            cells = self._own(document.id, document.cells or self._cells_of_paper(document))
            if lacking := [role for role in self._needed if not document.has(role)]:
                self._add(Entry(cells, error=f"{document.place}: the {lacking[0]} is empty."))
                continue
            summary = document.summary if "summary" in self._needed else ""
            bare = replace(document, summary=summary, cells=None)
            self._add(Entry(cells, document.place, bare, self._work.key(bare)))

    def add_fault(self, error: UserError) -> None:
        """Give a row to a row that cannot be read, or to what is left of a file."""
        cells = self._own(error.id, error.cells) if isinstance(error, BadRow) else {}
        self._add(Entry(cells, error=str(error)))

    def _add(self, entry: Entry) -> None:
        self.entries.append(entry)
        self.documents += entry.document is not None
        self.first_error = self.first_error or entry.error

    def _own(self, name: str, cells: Cells | None) -> dict[str, object]:
        row = self.header.fitted(name, cells or Cells({}, {}))
        return {k: cell.value if isinstance(cell, TypedCell) else cell for k, cell in row.items()}

    def _cells_of_paper(self, paper: Document) -> Cells:
        """Return a row for a document that is from no table, with the text that was used of it."""
        text = select(paper, self._work.selection).text
        values = {"id": paper.id, "file": paper.place, "title": paper.title, "text": text}
        values |= {"summary": paper.summary} if "summary" in self._needed else {}
        return Cells(values, {role: role for role in values if role != "file"})
