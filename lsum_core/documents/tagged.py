"""Reference managers' tagged exports, RIS and Web of Science's, as rows of a table."""

from collections.abc import Iterator
from typing import Any

import rispy

from lsum_core.documents.columns import Columns
from lsum_core.documents.document import BadRow
from lsum_core.documents.exports import RIS_TAG
from lsum_core.documents.streams import File, lines_of
from lsum_core.documents.tables import Row
from lsum_core.errors import UserError

# A field is taken from the first of its tags that a record has.
RIS = {"title": ("TI", "T1"), "abstract": ("AB", "N2"), "doi": ("DO",), "year": ("PY", "Y1")}
RIS |= {"authors": ("AU", "A1"), "journal": ("T2", "JF", "JO"), "accession number": ("AN",)}
WEB_OF_SCIENCE = {"title": ("TI",), "abstract": ("AB",), "doi": ("DI",), "pmid": ("PM",)}
WEB_OF_SCIENCE |= {"year": ("PY",), "authors": ("AU",), "journal": ("SO",)}
MAX_RECORD_LINES = 200_000


def ris_rows(file: File, columns: Columns) -> Iterator[Row | BadRow]:
    lines = (
        f"{tag[1]}  - {line[tag.end() :]}" if (tag := RIS_TAG.match(line)) else line
        for line in lines_of(file)
    )
    return _rows(file, lines, columns, rispy.RisParser, RIS, ("TY  - ", "ER  - "))


def web_of_science_rows(file: File, columns: Columns) -> Iterator[Row | BadRow]:
    lines = (line.lstrip("\ufeff") for line in lines_of(file))
    return _rows(file, lines, columns, rispy.WokParser, WEB_OF_SCIENCE, ("PT ", "ER"))


def _rows(
    file: File,
    lines: Iterator[str],
    columns: Columns,
    kind: Any,
    fields: dict[str, Any],
    ends: tuple[str, str],
) -> Iterator[Row | BadRow]:
    tags = [kind.START_TAG, *(tag for each in fields.values() for tag in each)]
    parser = kind(mapping={tag: tag for tag in tags}, list_tags=tags[1:], skip_unknown_tags=True)
    header = [*fields, "summary"]  # Only an abstract can bring a summary.
    located, is_empty = columns.locate(header, str(file)), True
    for first, record in _records(file, lines, ends):
        place, is_empty = f"{file}, line {first}", False
        if not record[-1].startswith(ends[1]):
            yield BadRow(f"{place}: the record is cut short, with no line 'ER'. Export it again.")
            continue
        [found] = parser.parse_lines(iter(record))
        values: dict[str, list[str]] = {
            name: next(filter(None, map(found.get, own)), []) for name, own in fields.items()
        }
        row = {name: ("; " if name == "authors" else " ").join(x) for name, x in values.items()}
        yield place, {role: name for role, name in located.items() if name in row}, row
    if is_empty:
        raise UserError(f"{file} has no record that starts with {ends[0].strip(' -')!r}.")


def _records(
    file: File, lines: Iterator[str], ends: tuple[str, str]
) -> Iterator[tuple[int, list[str]]]:
    """Yield each record's first line's number and its lines. rispy would drop one with no end."""
    first, record = 0, list[str]()
    for number, line in enumerate(lines, 1):
        if line.startswith(ends[0]):
            if record:
                yield first, record
            first, record = number, [line]
        elif record and line.strip():
            record.append(line)
            if line.strip() == ends[1].strip():
                yield first, record
                record = []
            elif len(record) > MAX_RECORD_LINES:
                raise UserError(f"{file}, line {first}: the record has no end.")
    if record:
        yield first, record
