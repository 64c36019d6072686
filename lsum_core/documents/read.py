"""Files to documents, by their suffix."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import PureWindowsPath

from lsum_core.documents import corpora, jats, json_tables, markup, prose, pubmed, tables, word
from lsum_core.documents.capped import capped
from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.files import SUFFIXES, find_files, name_parts
from lsum_core.documents.streams import MAX_FILE_BYTES, MIB, File, FileCopy, fetched
from lsum_core.errors import UserError
from lsum_core.storage import Location

log = logging.getLogger(__name__)

STANDARD_INPUT = "-"
# These hold however large an upload is, since its sender could pad it to raise its budget.
UPLOAD_MEMORY, UPLOAD_OUTPUT = 1024 * MIB, 64 * MIB

_TABLES = {
    ".csv": tables.csv_rows,
    ".tsv": tables.csv_rows,
    ".xlsx": tables.excel_rows,
    ".parquet": tables.parquet_rows,
    ".json": json_tables.json_rows,
    ".jsonl": json_tables.json_lines_rows,
    ".ndjson": json_tables.json_lines_rows,
}
_ONE_DOCUMENT = {
    ".txt": prose.read_text,
    ".md": prose.read_markdown,
    ".markdown": prose.read_markdown,
    ".docx": word.read_word,
    ".story": corpora.read_story,
}
_XML_RECORDS = {
    "article": jats.read_article,
    "art": jats.read_biomed_central,
    "PubmedArticle": pubmed.read_citation,
    "PubmedBookArticle": pubmed.read_citation,
}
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
    try:
        with _reading(file):
            source = file if corpora.may_have_companions(file) else fetched(file)
            yield from capped(_documents, source, columns)
    except UserError as error:
        if on_bad is None:
            raise
        on_bad(error)


def read_table(file: Location, columns: Columns) -> Iterator[tables.Row]:
    """The rows of a table that holds something other than documents."""
    if (suffix := name_parts(file)[1]) not in _TABLES:
        raise UserError(f"{file}: the name must end in one of {', '.join(_TABLES)}.")
    with _reading(file):
        yield from capped(_TABLES[suffix], fetched(file), columns)


@contextmanager
def _reading(file: File) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 30) : error.end + 10]
        raise UserError(f"{file} is not UTF-8 text, near {near!r}. Save it as UTF-8.") from error
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error}") from error


def _documents(file: File, columns: Columns) -> Iterator[Document]:
    name, suffix = name_parts(file)
    if file.name == corpora.CITATIONS_FILE and isinstance(file, Location):
        yield corpora.read_scisummnet(file)
    elif corpora.is_laysumm(file):
        yield corpora.read_laysumm(file)
    elif suffix == ".source":
        yield from corpora.read_aligned(file, name)
    elif suffix in _TABLES:
        for number, (place, located, row) in enumerate(_TABLES[suffix](file, columns), 1):
            yield columns.to_document(row, located, f"{name}:{number}", place)
    elif suffix in (".xml", ".nxml"):
        for number, record in enumerate(markup.records(file, _XML_RECORDS), 1):
            place = f"{file}, line {record.sourceline}"
            yield _XML_RECORDS[record.tag](record, f"{name}:{number}", place)
    elif suffix in (".nbib", ".medline") or (suffix == ".txt" and pubmed.is_medline(file)):
        yield from pubmed.read_medline(file)
    elif suffix == ".pdf":
        from lsum_core.documents.pdf import read_pdf  # slow to import

        yield read_pdf(file, name)
    elif suffix in _ONE_DOCUMENT:
        yield _ONE_DOCUMENT[suffix](file, name)
    else:
        raise UserError(f"{file}: the name must end in one of {', '.join(SUFFIXES)}.")


def read_content(name: str, content: bytes, columns: Columns) -> Iterator[Document]:
    """Stream the documents of a file that is on no disk."""
    return read_file(_in_memory(name, content), columns)


def read_upload(name: str, content: bytes) -> Document:
    """Return the one document of an uploaded file."""
    with _reading(file := _in_memory(name, content)):
        documents = list(
            capped(_first_two_documents, file, max_memory=UPLOAD_MEMORY, max_output=UPLOAD_OUTPUT)
        )
    if len(documents) != 1:
        found = "several documents" if documents else "no document"
        raise UserError(f"The file has {found}. Send one.")
    return documents[0]


def _first_two_documents(file: File) -> Iterator[Document]:
    return islice(_documents(file, Columns()), 2)


def _in_memory(name: str, content: bytes) -> FileCopy:
    """If the name has no suffix, the first bytes tell the format."""
    name = PureWindowsPath(name.replace("\0", "")).name[-60:].lstrip(".") or "file"
    if "." not in name:
        opening = b"".join(content[:100].removeprefix(b"\xef\xbb\xbf").split())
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
        try:
            yield from read_content("stdin", content, columns)
        except UserError as error:
            if on_bad is None:
                raise
            on_bad(error)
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
