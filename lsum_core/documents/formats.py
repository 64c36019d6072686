"""The file formats. To add one, write its reader and give it a line in `FORMATS`.

A reader normalises its text, gives each document an id of its own, and raises a `UserError` that
names the line of a fault. `_read_txt` tells apart the formats that are saved as plain text.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from lsum_core.documents import corpora, jats, json_tables, markup, prose, pubmed, tables, word
from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.streams import File, is_gzipped, name_parts
from lsum_core.errors import UserError
from lsum_core.storage import Location


class Format(NamedTuple):
    """A format whose reader takes a file and its stem, and gives one document or several."""

    read: Callable[[File, str], Document | Iterator[Document]]
    is_compressed: bool = False  # Such a file is allowed more time for its size.


class TableFormat(NamedTuple):
    """A format whose reader gives rows, each of which becomes a document."""

    rows: Callable[[File, Columns], Iterator[tables.Row]]
    is_compressed: bool = False


_XML_RECORDS = {
    "article": jats.read_article,
    "art": jats.read_biomed_central,
    "PubmedArticle": pubmed.read_citation,
    "PubmedBookArticle": pubmed.read_citation,
}


def _read_xml(file: File, name: str) -> Iterator[Document]:
    for number, record in enumerate(markup.records(file, _XML_RECORDS), 1):
        place = f"{file}, line {record.sourceline}"
        yield _XML_RECORDS[record.tag](record, f"{name}:{number}", place)


def _read_pdf(file: File, name: str) -> Document:
    from lsum_core.documents.pdf import read_pdf  # pdfminer is slow to import.

    return read_pdf(file, name)


def _read_txt(file: File, name: str) -> Document | Iterator[Document]:
    return (pubmed.read_medline if pubmed.is_medline(file) else prose.read_text)(file, name)


FORMATS: dict[str, Format | TableFormat] = {
    ".csv": TableFormat(tables.csv_rows),
    ".tsv": TableFormat(tables.csv_rows),
    ".xlsx": TableFormat(tables.excel_rows, is_compressed=True),
    ".json": TableFormat(json_tables.json_rows),
    ".jsonl": TableFormat(json_tables.json_lines_rows),
    ".ndjson": TableFormat(json_tables.json_lines_rows),
    ".parquet": TableFormat(tables.parquet_rows, is_compressed=True),
    ".source": Format(corpora.read_aligned),
    ".story": Format(corpora.read_story),
    ".xml": Format(_read_xml),
    ".nxml": Format(_read_xml),
    ".nbib": Format(pubmed.read_medline),
    ".medline": Format(pubmed.read_medline),
    ".pdf": Format(_read_pdf, is_compressed=True),
    ".docx": Format(word.read_word, is_compressed=True),
    ".md": Format(prose.read_markdown),
    ".markdown": Format(prose.read_markdown),
    ".txt": Format(_read_txt),
}


def is_compressed(file: File) -> bool:
    found = FORMATS.get(name_parts(file)[1])
    return is_gzipped(file) or (found is not None and found.is_compressed)


def documents_of(file: File, columns: Columns) -> Iterator[Document]:
    """Run a file's reader in this process. Two corpora are known by name, and not by suffix."""
    name, suffix = name_parts(file)
    if file.name == corpora.CITATIONS_FILE and isinstance(file, Location):
        yield corpora.read_scisummnet(file)
    elif corpora.is_laysumm(file):
        yield corpora.read_laysumm(file)
    elif (found := FORMATS.get(suffix)) is None:
        raise UserError(f"{file}: the name must end in one of {', '.join(FORMATS)}.")
    elif isinstance(found, TableFormat):
        for number, (place, located, row) in enumerate(found.rows(file, columns), 1):
            yield columns.to_document(row, located, f"{name}:{number}", place)
    else:
        read = found.read(file, name)
        yield from [read] if isinstance(read, Document) else read
