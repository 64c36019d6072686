"""Files to documents, by their suffix."""

from collections.abc import Iterable, Iterator
from pathlib import PurePath

from lsum_core.documents import tables
from lsum_core.documents.columns import Columns, to_document
from lsum_core.documents.document import Document
from lsum_core.errors import UserError
from lsum_core.storage import Location
from lsum_core.text.normalize import normalize

TABLES = {
    ".jsonl": tables.json_lines_rows,
    ".ndjson": tables.json_lines_rows,
    ".csv": tables.csv_rows,
    ".tsv": tables.csv_rows,
    ".parquet": tables.parquet_rows,
}


def find_files(patterns: Iterable[str]) -> list[Location]:
    """The files that the paths or URIs name, with `*` and `?` as in a shell."""
    files = []
    for pattern in patterns:
        where = Location.of(pattern)
        if where.is_folder():
            raise UserError(f"{where} is a folder. Name its files, as in '{where}/*.csv'.")
        matches = where.matches()
        if not matches:
            raise UserError(f"No such file: {where}")
        files += matches
    return list(dict.fromkeys(files))  # patterns may overlap


def read_file(file: Location, columns: Columns) -> Iterator[Document]:
    """Stream a file's documents, those with an empty text or summary included."""
    name = PurePath(file.name.removesuffix(".gz"))
    suffix = name.suffix.lower()
    try:
        if suffix in TABLES:
            for number, (place, located, row) in enumerate(TABLES[suffix](file, columns), 1):
                yield to_document(row, located, f"{name.stem}:{number}", place)
        elif suffix == ".txt":
            with tables.open_text(file) as stream:
                yield Document(name.stem, normalize(stream.read()), place=str(file))
        else:
            raise UserError(f"{file}: the name must end in {', '.join(TABLES)} or .txt.")
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 30) : error.end + 10]
        raise UserError(f"{file} is not UTF-8 text, near {near!r}. Save it as UTF-8.") from error
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error}") from error


def read_all(patterns: Iterable[str], columns: Columns) -> Iterator[Document]:
    """Stream documents for a command that owes an answer for each, so none may be empty."""
    for file in find_files(patterns):
        document = None
        for document in read_file(file, columns):
            for role in columns.needed:
                if not getattr(document, role):
                    raise UserError(f"{document.place}: the {role} is empty. Fill or remove it.")
            yield document
        if document is None:
            raise UserError(f"{file} has no rows.")
