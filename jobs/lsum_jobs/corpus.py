"""One pass over a stage's files, before anything loads: it checks, counts and fingerprints them."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.read import find_files, read_file
from lsum_core.errors import UserError
from lsum_core.settings import fingerprint
from lsum_core.storage import Location
from lsum_jobs.recipe import Stage

HELD_OUT_SHARE = 0.1  # at most, where a stage names no validation file


@dataclass(frozen=True)
class Corpus:
    files: tuple[Location, ...]
    columns: Columns
    validation: tuple[Document, ...]
    rows: int  # for training
    empty_rows: int
    leaked_rows: int  # repeat a validation text, and are kept out of training
    digest: str  # of the content, so that a file may be moved or saved in another format

    def training_documents(self, file: Location) -> Iterator[Document]:
        held_out = {document.text for document in self.validation}
        for document in read_file(file, self.columns):
            if _is_usable(document, self.columns) and document.text not in held_out:
                yield document


def survey(stage: Stage) -> Corpus:
    if not stage.data.train:
        raise UserError(f"Stage {stage.name} has no data. Give your pairs with --data FILE.")
    needed = ("text", "summary") if stage.objective == "summarize" else ("text",)
    columns = Columns(needed, stage.data.text_column, stage.data.summary_column)
    files = _find(stage.data.train)

    named = (each for file in _find(stage.data.validation) for each in read_file(file, columns))
    usable_named = (document for document in named if _is_usable(document, columns))
    validation = list(islice(usable_named, stage.validation.rows))
    if stage.data.validation and not validation:
        raise UserError(_no_rows(stage.data.validation, needed))

    sample = _Sample(stage.validation.rows)
    repeats = Counter({document.text: 0 for document in validation})
    content, usable, empty = hashlib.sha256(), 0, 0
    for document in (each for file in files for each in read_file(file, columns)):
        if not _is_usable(document, columns):
            empty += 1
            continue
        usable += 1
        content.update(f"{document.text}\0{document.summary}\0".encode())
        if not validation:
            sample.offer(document)
        elif document.text in repeats:
            repeats[document.text] += 1
    if not usable:
        raise UserError(_no_rows(stage.data.train, needed))

    held_out = leaked = repeats.total()
    if not validation:
        validation, held_out = sample.take(max(1, int(HELD_OUT_SHARE * usable)))
        leaked = held_out - len(validation)
    if held_out == usable:
        raise UserError(
            f"{', '.join(stage.data.train)}: no usable rows are left, since validation has the "
            "same texts. Training needs at least one other."
        )
    digest = fingerprint(content.hexdigest(), [(each.text, each.summary) for each in validation])
    return Corpus(
        tuple(files), columns, tuple(validation), usable - held_out, empty, leaked, digest
    )


class _Sample:
    """The texts with the lowest hashes: a fair sample, whatever the rows' order or the seed."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._lowest: dict[bytes, tuple[Document, int]] = {}  # with how often each text occurs

    def offer(self, document: Document) -> None:
        key = hashlib.sha256(document.text.encode()).digest()
        first, count = self._lowest.get(key, (document, 0))
        self._lowest[key] = first, count + 1
        if len(self._lowest) > 2 * self._size:
            self._lowest = dict(sorted(self._lowest.items())[: self._size])

    def take(self, at_most: int) -> tuple[list[Document], int]:
        """The documents, and the number of rows that have their texts."""
        taken = [self._lowest[key] for key in sorted(self._lowest)[: min(at_most, self._size)]]
        return [document for document, _ in taken], sum(count for _, count in taken)


def _is_usable(document: Document, columns: Columns) -> bool:
    return all(getattr(document, role) for role in columns.needed)


def _no_rows(paths: Iterable[str], needed: tuple[str, ...]) -> str:
    return f"{', '.join(paths)}: no usable rows. A row needs a {' and a '.join(needed)}."


def _find(paths: Iterable[str]) -> list[Location]:
    expanded = [os.path.expandvars(path) for path in paths]
    for path in expanded:
        if unset := re.match(r"\$\{?(\w+)", path):
            raise UserError(f"No such corpus: {path}. Set {unset[1]} to the folder that holds it.")
    return find_files(expanded)
