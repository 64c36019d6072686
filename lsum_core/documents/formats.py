"""The file formats. To add one, write its reader and list it in `TABLES` or `TEXTS`.

A reader normalises its text, gives each document an id of its own, and raises a `UserError` that
names the line of a fault. A table yields a `BadRow` and goes on, if the fault is one row's.
`table_reader` and `_read_txt` tell apart the formats that are saved as plain text.
"""

from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice

from lsum_core.documents import (
    corpora,
    exports,
    jats,
    json_tables,
    markup,
    prose,
    pubmed,
    tables,
    tagged,
    word,
)
from lsum_core.documents.columns import Columns
from lsum_core.documents.document import BadRow, Document
from lsum_core.documents.streams import File, lines_as_found, name_parts
from lsum_core.errors import UserError
from lsum_core.storage import Location

TableReader = Callable[[File, Columns], Iterator[tables.Row | BadRow]]

_REMEDIES = {
    "Open it, and save it as .docx.": ".doc .rtf .odt .pages .docm",
    "Open it, and save it as .xlsx.": ".xls .ods .numbers .xlsm",
    "Copy the page's text, or print it to a PDF.": ".html .htm .mhtml",
    "Export the references again as RIS.": ".bib .enw",
    "Run OCR on it, and save it as a PDF.": ".png .jpg .jpeg .tif .tiff .heic",
    "Unpack it first.": ".zip .7z .tar",
}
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


def _read_txt(file: File, name: str) -> Iterator[Document]:
    if exports.is_medline(opening := _opening(file, exports.OPENING_LINES)):
        return pubmed.read_medline(file, name)
    if exports.is_other_export(opening):
        raise UserError(
            f"{file} is a tagged export of references, of a kind that lsum cannot read. Export it "
            "again as RIS or CSV, with the abstracts."
        )
    return prose.read_text(file, name)


def _opening(file: File, count: int) -> list[str]:
    with closing(lines_as_found(file)) as lines:
        return list(islice(filter(str.strip, lines), count))


def _remedy(suffix: str) -> str:
    """Say what to do with a file that lsum does not read, in words that fit a writer too."""
    remedy = next(
        (each for each, suffixes in _REMEDIES.items() if suffix in suffixes.split()), None
    )
    others = "Give a PDF, a Word file (.docx), a text, a journal's XML, RIS, or a table."
    kind = f"{suffix[:12]} files" if suffix else "a file whose name has no ending"
    return f"lsum cannot read {kind}. {remedy or others}"


# Each row of a table becomes a document.
TABLES: dict[str, TableReader] = {
    ".csv": tables.csv_rows,
    ".tsv": tables.csv_rows,
    ".xlsx": tables.excel_rows,
    ".json": json_tables.json_rows,
    ".jsonl": json_tables.json_lines_rows,
    ".ndjson": json_tables.json_lines_rows,
    ".parquet": tables.parquet_rows,
    ".ris": tagged.ris_rows,
    ".ciw": tagged.web_of_science_rows,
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


def table_reader(file: File, columns: Columns) -> TableReader | None:
    """Return the reader of a file's rows, unless it is no table. Exports are often called .txt."""
    if (suffix := name_parts(file)[1]) != ".txt":
        return TABLES.get(suffix)
    if exports.is_ris(opening := _opening(file, tables.HEADER_SEARCH_LINES)):
        return tagged.ris_rows
    if exports.is_web_of_science(opening):
        return tagged.web_of_science_rows
    return tables.csv_rows if tables.looks_like_a_table(opening, columns) else None


def documents_of(file: File, columns: Columns) -> Iterator[Document | BadRow]:
    """Run a file's reader in this process. Two corpora are known by name, and not by suffix."""
    name, suffix = name_parts(file)
    if file.name == corpora.CITATIONS_FILE and isinstance(file, Location):
        yield corpora.read_scisummnet(file)
    elif corpora.is_laysumm(file):
        yield corpora.read_laysumm(file)
    elif rows_of := table_reader(file, columns):
        for number, row in enumerate(rows_of(file, columns), 1):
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
        raise UserError(f"{file}: {_remedy(suffix)}")
