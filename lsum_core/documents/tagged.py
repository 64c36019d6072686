"""Reference managers' tagged exports, RIS and Web of Science's, as rows of a table."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import rispy

from lsum_core.documents.columns import Columns
from lsum_core.documents.document import BadRow
from lsum_core.documents.streams import File, lines_of
from lsum_core.documents.tables import Row
from lsum_core.errors import UserError

# A field is taken from the first of its tags that a record has.
RIS = {"title": ("TI", "T1"), "abstract": ("AB", "N2"), "doi": ("DO",), "year": ("PY", "Y1")}
RIS |= {"authors": ("AU", "A1"), "journal": ("T2", "JF", "JO"), "accession number": ("AN",)}
WEB_OF_SCIENCE = {"title": ("TI",), "abstract": ("AB",), "doi": ("DI",), "pmid": ("PM",)}
WEB_OF_SCIENCE |= {"year": ("PY",), "authors": ("AU",), "journal": ("SO",)}
MAX_RECORD_LINES = 200_000

_RIS_TAG = re.compile(r"\ufeff?([A-Z][A-Z\d])[ \xa0\t]{1,2}[-\u2013](?:[ \xa0]|(?=\s*$))")
_OTHER_TAGS = re.compile(
    r"%[A-Z0] |@\w+\s*\{|\s*\w+\s*=\s*[{\"]"  # EndNote and BibTeX
    r"|(?:TI|AB|AU|SO|ID|YR|UI|KW)(?:: | +- )"  # the Cochrane Library and Ovid
    r"|(?:TITLE|ABSTRACT|AUTHOR NAMES|SOURCE|DOCUMENT TYPE)(?::|\s*$)"  # Embase and Scopus
)
_OF_AN_EXPORT = re.compile(r"%[0T] |@\w+\s*\{|TI(?:: | +- )|AUTHOR NAMES|DOCUMENT TYPE:")
_RECORD_FIELD = re.compile(r"(?i)(title|abstract): ")


def is_ris(opening: Sequence[str]) -> bool:
    return any((tag := _RIS_TAG.match(line)) and tag[1] == "TY" for line in opening)


def is_web_of_science(opening: Sequence[str]) -> bool:
    has_type = any(re.fullmatch(r"PT [A-Z]\s*", line) for line in opening)
    return has_type and any(line.startswith(("TI ", "AU ", "FN ")) for line in opening)


def require_untagged(file: File, lines: Sequence[str]) -> None:
    """Refuse an export that would otherwise be taken for one abstract."""
    tagged = [line for line in lines if _OTHER_TAGS.match(line)]
    fields = [found[1].lower() for line in lines if (found := _RECORD_FIELD.match(line))]
    has_records = min(fields.count("title"), fields.count("abstract")) > 1
    if has_records or (len(tagged) > 2 and any(map(_OF_AN_EXPORT.match, tagged))):
        raise UserError(
            f"{file} is a tagged export of references, of a kind that lsum cannot read. Export it "
            "again as RIS or CSV."
        )


def ris_rows(file: File, columns: Columns) -> Iterator[Row | BadRow]:
    lines = (
        f"{tag[1]}  - {line[tag.end() :]}" if (tag := _RIS_TAG.match(line)) else line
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
