"""The file formats. To add one, write its reader and list it in `TABLES` or `TEXTS`.

A reader normalises its text, gives each document an id of its own, and raises a `UserError` that
names the line of a fault. A table yields a `BadRow` and goes on, if the fault is one row's.
`_read_txt` tells apart the formats that are saved as plain text.
"""

from collections.abc import Callable, Iterator

from lsum_core.documents import corpora, jats, json_tables, markup, prose, pubmed, tables, word
from lsum_core.documents.columns import Columns
from lsum_core.documents.document import BadRow, Document
from lsum_core.documents.streams import File, name_parts
from lsum_core.errors import UserError
from lsum_core.storage import Location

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


# Each row of a table becomes a document.
TABLES: dict[str, Callable[[File, Columns], Iterator[tables.Row | BadRow]]] = {
    ".csv": tables.csv_rows,
    ".tsv": tables.csv_rows,
    ".xlsx": tables.excel_rows,
    ".json": json_tables.json_rows,
    ".jsonl": json_tables.json_lines_rows,
    ".ndjson": json_tables.json_lines_rows,
    ".parquet": tables.parquet_rows,
}
# These readers take a file and its stem, and give one document or several.
TEXTS: dict[str, Callable[[File, str], Document | Iterator[Document]]] = {
    ".source": corpora.read_aligned,
    ".story": corpora.read_story,
    ".xml": _read_xml,
    ".nxml": _read_xml,
    ".nbib": pubmed.read_medline,
    ".medline": pubmed.read_medline,
    ".pdf": _read_pdf,
    ".docx": word.read_word,
    ".md": prose.read_markdown,
    ".markdown": prose.read_markdown,
    ".txt": _read_txt,
}
FORMATS = (*TABLES, *TEXTS)
COMPRESSED = (".xlsx", ".parquet", ".pdf", ".docx")  # Such a file gets more time for its size.


def documents_of(file: File, columns: Columns) -> Iterator[Document | BadRow]:
    """Run a file's reader in this process. Two corpora are known by name, and not by suffix."""
    name, suffix = name_parts(file)
    if file.name == corpora.CITATIONS_FILE and isinstance(file, Location):
        yield corpora.read_scisummnet(file)
    elif corpora.is_laysumm(file):
        yield corpora.read_laysumm(file)
    elif suffix in TABLES:
        for number, row in enumerate(TABLES[suffix](file, columns), 1):
            if isinstance(row, BadRow):
                row.id = f"{name}:{number}"
                yield row
            else:
                place, located, cells = row
                yield columns.to_document(cells, located, f"{name}:{number}", place)
    elif suffix in TEXTS:
        read = TEXTS[suffix](file, name)
        yield from [read] if isinstance(read, Document) else read
    else:
        raise UserError(f"{file}: the name must end in one of {', '.join(FORMATS)}.")
