"""Reads documents from files, uploads and standard input, each within its limits."""

import logging
import sys
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import PureWindowsPath

from lsum_core.documents.capped import capped
from lsum_core.documents.columns import Columns, MissingColumn
from lsum_core.documents.corpora import may_have_companions
from lsum_core.documents.document import BadRow, Document
from lsum_core.documents.files import find_files
from lsum_core.documents.formats import TABLES, documents_of, table_reader
from lsum_core.documents.streams import MAX_FILE_BYTES, MIB, File, FileCopy, fetched, name_parts
from lsum_core.documents.tables import Row, whole_rows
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

OnBad = Callable[[UserError], None]  # It is given a `BadRow`, or the fault that ended a file.


def warn_and_skip(error: UserError) -> None:
    log.warning(
        "%s is skipped. %s", "A row" if isinstance(error, BadRow) else "The rest of a file", error
    )


def read_file(
    file: File, columns: Columns, on_bad: OnBad | None = None
) -> Generator[Document, None, None]:
    """Stream a file's documents, with empty and excluded ones. Without `on_bad`, a fault raises."""
    for each in _documents_and_faults(file, columns):
        if isinstance(each, Document):
            yield each
        elif on_bad:
            on_bad(each)
        else:
            raise each


def _documents_and_faults(file: File, columns: Columns) -> Iterator[Document | UserError]:
    try:
        with _reading(file):
            source = file if may_have_companions(file) else fetched(file)
            yield from capped(documents_of, source, columns)
    except UserError as error:
        yield error


def read_table(file: Location, columns: Columns) -> Iterator[Row]:
    """Stream the rows of a table that holds something other than documents."""
    if (suffix := name_parts(file)[1]) not in TABLES:
        raise UserError(f"{file}: the name must end in one of {', '.join(TABLES)}.")
    with _reading(file):
        yield from whole_rows(capped(TABLES[suffix], fetched(file), columns))


@contextmanager
def _reading(file: File) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error}") from None


def read_content(
    name: str, content: bytes, columns: Columns, on_bad: OnBad | None = None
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
    for each in islice(documents_of(file, Columns()), 2):
        if isinstance(each, BadRow):
            raise each
        yield each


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


def columns_by_file(files: Sequence[Location], columns: Columns) -> dict[Location, Columns]:
    """Return how to read each file. A column that the user named need only be in one of them.

    So a month's corrections, with their own columns, can be read beside the older pairs.
    """
    tables = [file for file in files if columns.named and _is_table(file, columns)]
    if columns.where and files and not tables:
        raise UserError(f"{files[0]} is no table, so its rows cannot be chosen by a column.")
    found = dict.fromkeys(files, columns)
    if len(tables) < 2 or not columns.named:
        return found
    lacking: dict[str, list[tuple[Location, MissingColumn]]] = {}
    for file in tables:
        while (error := _missing_column(file, found[file])) and error.name:
            found[file] = found[file].without(error.name)
            lacking.setdefault(error.name, []).append((file, error))
    for name, others in lacking.items():
        if len(others) == len(tables):
            raise others[0][1]
        is_filter = any(each.column == name for each in columns.where)
        log.warning(
            "No column is called %r in %s, so %s there.",
            name,
            ", ".join(file.name for file, _ in others[:5]) + ", ..." * (len(others) > 5),
            "every row is taken" if is_filter else "the usual column is read",
        )
    return found


def _is_table(file: Location, columns: Columns) -> bool:
    with suppress(UserError, OSError):  # The fault is reported when the file is read.
        return table_reader(file, columns) is not None
    return False


def _missing_column(file: Location, columns: Columns) -> MissingColumn | None:
    try:
        with closing(read_file(file, columns)) as documents:
            next(documents, None)
    except UserError as error:  # Any other fault is reported when the file is read whole.
        return error if isinstance(error, MissingColumn) else None
    return None


def read_any(
    patterns: Iterable[str],
    columns: Columns,
    on_bad: OnBad | None = None,
    output: Location | None = None,
) -> Iterator[Document]:
    """Stream the documents of all these files but the `output`, with empty and excluded ones."""
    patterns = list(patterns)
    found = find_files(pattern for pattern in patterns if pattern != STANDARD_INPUT)
    if output and any(
        Location.of(each) == output for each in patterns if not each.startswith("hf:")
    ):
        raise UserError(f"{output} is to be read too. Give --out another name.")
    files = [file for file in found if file != output]
    if STANDARD_INPUT in patterns:
        yield from read_standard_input(columns, on_bad)
    for file, own in columns_by_file(files, columns).items():
        yield from read_nonempty(file, own, on_bad, is_alone=not files[1:])


def read_standard_input(columns: Columns, on_bad: OnBad | None) -> Iterator[Document]:
    if len(content := sys.stdin.buffer.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
        raise UserError(f"Standard input is over {MAX_FILE_BYTES // MIB} MiB. Give a file.")
    return read_content("stdin", content, columns, on_bad)


def read_nonempty(
    file: Location, columns: Columns, on_bad: OnBad | None, *, is_alone: bool
) -> Iterator[Document]:
    """Stream the documents of a file, which is bad if it has none."""
    is_empty = True

    def fault(error: UserError) -> None:
        nonlocal is_empty
        is_empty = False
        if on_bad is None:
            what = "rows" if isinstance(error, BadRow) else "" if is_alone else "files"
            raise UserError(f"{error}{what and f' To go on without such {what}, add --skip-bad.'}")
        on_bad(error)

    for document in read_file(file, columns, fault):
        is_empty = False
        yield document
    if is_empty:
        fault(UserError(f"{file} has no rows."))


def wanted(documents: Iterable[Document]) -> Iterator[Document]:
    """Yield the documents that the user has not excluded, and then log a count of the others."""
    excluded: Counter[str] = Counter()
    for document in documents:
        if document.excluded:
            excluded[document.excluded] += 1
        else:
            yield document
    for reason, count in excluded.items():
        log.info("Left out: %s row(s) that are %s.", f"{count:,}", reason)


def read_all(
    patterns: Iterable[str], columns: Columns, *, skip_bad: bool = False, hint: str = ""
) -> Iterator[Document]:
    """Stream documents for a command that owes an answer for each, so none may be empty."""
    for document in wanted(read_any(patterns, columns, warn_and_skip if skip_bad else None)):
        if not (lacking := [role for role in columns.needed if not document.has(role)]):
            yield document
        elif skip_bad:
            log.warning("%s is skipped: the %s is empty.", document.place, lacking[0])
        else:
            remedy = "Fill or remove it, or add --skip-bad."
            raise UserError(f"{document.place}: the {lacking[0]} is empty. {remedy}{hint}")
