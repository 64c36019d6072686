"""How a stage reads its files."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.read import read_file, warn_and_skip
from lsum_core.documents.selection import is_complete, select
from lsum_core.storage import Location
from lsum_core.text.window import Selection


@dataclass(frozen=True)
class StageReader:
    needed: tuple[str, ...]
    columns: Mapping[Location, Columns]  # for each file
    selection: Selection
    complete_papers: bool
    skip_bad_files: bool

    def for_testing(self, *needed: str) -> Self:
        return replace(self, needed=needed, complete_papers=False)

    def rows(self, file: Location, *, quietly: bool = False) -> Iterator[tuple[Document, str]]:
        """Yield each document as the model gets it, with the reason, if any, why it is unusable."""
        on_bad = (lambda _: None) if quietly else warn_and_skip
        columns = replace(self.columns[file], needed=self.needed)
        for document in read_file(file, columns, on_bad if self.skip_bad_files else None):
            flaw = document.excluded or ("" if all(map(document.has, self.needed)) else "empty")
            if self.complete_papers and not is_complete(document):
                flaw = flaw or "with no abstract or introduction"
            if document.summary and "summary" not in self.needed:
                document = replace(document, summary="")
            yield select(document, self.selection), flaw

    def numbered(self, file: Location, *, quietly: bool = True) -> Iterator[tuple[int, Document]]:
        """Yield the usable documents, each with its row's number."""
        rows = enumerate(self.rows(file, quietly=quietly))
        return ((number, document) for number, (document, flaw) in rows if not flaw)

    def usable(self, files: Iterable[Location], *, quietly: bool = False) -> Iterator[Document]:
        return (each for file in files for _, each in self.numbered(file, quietly=quietly))
