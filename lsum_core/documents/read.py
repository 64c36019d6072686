"""Reads documents from files, uploads and standard input, each within its limits."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import PureWindowsPath

from lsum_core.documents.capped import capped
from lsum_core.documents.columns import Columns
from lsum_core.documents.corpora import may_have_companions
from lsum_core.documents.document import Document
from lsum_core.documents.files import find_files
from lsum_core.documents.formats import TABLES, documents_of
from lsum_core.documents.streams import MAX_FILE_BYTES, MIB, File, FileCopy, fetched, name_parts
from lsum_core.documents.tables import Row
from lsum_core.errors import UserError
from lsum_core.storage import Location

log = logging.getLogger(__name__)

STANDARD_INPUT = "-"
# These hold however large an upload is, since its sender could pad it to raise its budget.
UPLOAD_MEMORY, UPLOAD_OUTPUT = 1024 * MIB, 64 * MIB

_LONGEST_NAME = 60  # characters of an upload's name that are kept for ids and messages
_SIGNATURES = {
    b"%PDF": ".pdf",
    b"PK\3\4": ".docx",
    b"<?xml": ".xml",
    b'{"': ".json",
    b"[{": ".json",
}

OnBadFile = Callable[[UserError], None]


def warn_and_skip(error: UserError) -> None:
    log.warning("The rest of a file is skipped. %s", error)


def read_file(file: File, columns: Columns, on_bad: OnBadFile | None = None) -> Iterator[Document]:
    """Stream a file's documents, empty ones included. With `on_bad`, a fault only ends the file."""
    with _reading(file, on_bad):
        source = file if may_have_companions(file) else fetched(file)
        yield from capped(documents_of, source, columns)


def read_table(file: Location, columns: Columns) -> Iterator[Row]:
    """Stream the rows of a table that holds something other than documents."""
    if (suffix := name_parts(file)[1]) not in TABLES:
        raise UserError(f"{file}: the name must end in one of {', '.join(TABLES)}.")
    with _reading(file):
        yield from capped(TABLES[suffix], fetched(file), columns)


@contextmanager
def _reading(file: File, on_bad: OnBadFile | None = None) -> Iterator[None]:
    """Raise a fault of the file as a `UserError`, or hand it to `on_bad` if that is given."""
    try:
        yield
    except (UserError, OSError) as error:
        fault = error if isinstance(error, UserError) else UserError(f"Cannot read {file}: {error}")
        if on_bad is None:
            raise fault from None
        on_bad(fault)


def read_content(
    name: str, content: bytes, columns: Columns, on_bad: OnBadFile | None = None
) -> Iterator[Document]:
    """Stream the documents of a file that is on no disk."""
    return read_file(_in_memory(name, content), columns, on_bad)


def read_upload(name: str, content: bytes) -> Document:
    """Return the one document of an uploaded file. Warnings go to its notes, and not to a log."""
    limits, warnings = {"max_memory": UPLOAD_MEMORY, "max_output": UPLOAD_OUTPUT}, list[str]()
    with _reading(file := _in_memory(name, content)):
        documents = list(capped(_first_two_documents, file, warnings=warnings, **limits))
    if len(documents) != 1:
        found = "several documents" if documents else "no document"
        raise UserError(f"The file has {found}. Send one.")
    return replace(documents[0], notes=(*documents[0].notes, *dict.fromkeys(warnings)))


def _first_two_documents(file: File) -> Iterator[Document]:
    return islice(documents_of(file, Columns()), 2)


def _in_memory(name: str, content: bytes) -> FileCopy:
    """Return the content as a file. If its name has no suffix, the first bytes tell the format."""
    name = PureWindowsPath(name.replace("\0", "")).name[-_LONGEST_NAME:].lstrip(".") or "file"
    if "." not in name:
        # The bytes that are dropped are byte-order marks, UTF-16's zeros and white space.
        opening = content[:100].translate(None, b"\xef\xbb\xbf\xfe\xff\0 \t\n\r\v\f")
        name += next(
            (end for start, end in _SIGNATURES.items() if opening.startswith(start)), ".txt"
        )
    return FileCopy(name, name, content)


def read_any(
    patterns: Iterable[str], columns: Columns, on_bad: OnBadFile | None = None
) -> Iterator[Document]:
    """Stream the documents of all these files, empty ones included."""
    patterns = list(patterns)
    files = find_files(pattern for pattern in patterns if pattern != STANDARD_INPUT)
    if STANDARD_INPUT in patterns:
        if len(content := sys.stdin.buffer.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
            raise UserError(f"Standard input is over {MAX_FILE_BYTES // MIB} MiB. Give a file.")
        yield from read_content("stdin", content, columns, on_bad)
    for file in files:
        try:
            documents = read_file(file, columns)
            if (first := next(documents, None)) is None:
                raise UserError(f"{file} has no rows.")
            yield first
            yield from documents
        except UserError as error:
            if on_bad is None:
                remedy = " To go on without such files, add --skip-bad." if files[1:] else ""
                raise UserError(f"{error}{remedy}") from error
            on_bad(error)


def read_all(
    patterns: Iterable[str], columns: Columns, *, skip_bad: bool = False, hint: str = ""
) -> Iterator[Document]:
    """Stream documents for a command that owes an answer for each, so none may be empty."""
    for document in read_any(patterns, columns, warn_and_skip if skip_bad else None):
        if not (lacking := [role for role in columns.needed if not document.has(role)]):
            yield document
        elif skip_bad:
            log.warning("%s is skipped: the %s is empty.", document.place, lacking[0])
        else:
            remedy = "Fill or remove it, or add --skip-bad."
            raise UserError(f"{document.place}: the {lacking[0]} is empty. {remedy}{hint}")
