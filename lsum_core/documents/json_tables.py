"""Rows of JSON Lines, and of JSON in the shapes that data frames and datasets give it."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from lsum_core.documents.columns import Columns, MissingColumn
from lsum_core.documents.document import BadRow
from lsum_core.documents.encoding import DamagedLine
from lsum_core.documents.streams import MAX_FILE_BYTES, File, lines_as_found, whole_text
from lsum_core.documents.tables import Row
from lsum_core.errors import UserError

LONGEST_LABEL = 200  # characters; an object with a longer string is a document, and no wrapper
_OF_ANYTHING = ("source", "id", "title")  # In an inner object, these may be a contact's.
DEEPEST_FIELD = 3  # levels of objects
HEADER_ROWS = 200  # A column that none of so many rows has is missing.


def json_lines_rows(file: File, columns: Columns) -> Iterator[Row | BadRow]:
    lines = _nonblank_lines(file)
    first = list(islice(lines, 1))
    if any(line.strip() == "[" or line.lstrip().startswith("[{") for _, line in first):
        return json_rows(file, columns)
    return _line_rows(chain(first, lines), file, columns)


def _nonblank_lines(file: File) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(lines_as_found(file), 1) if line.strip())


def _line_rows(
    lines: Iterable[tuple[int, str]], file: File, columns: Columns
) -> Iterator[Row | BadRow]:
    def objects() -> Iterator[tuple[str, object]]:
        name = str(file)
        for number, line in lines:
            place = f"{name}, line {number}"
            try:
                value = json.loads(line, strict=False)
            except (ValueError, RecursionError) as error:
                remedy = "Each line must be one whole object."
                value = BadRow(f"{place}: not valid JSON ({_reason(error)}). {remedy}")
            yield (
                place,
                BadRow(f"{place} {line.reason}") if isinstance(line, DamagedLine) else value,
            )

    return _rows(objects(), columns, "line")


def json_rows(file: File, columns: Columns) -> Iterator[Row | BadRow]:
    text = whole_text(file, MAX_FILE_BYTES)
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        if _reason(error) == "Extra data":  # Hugging Face's to_json writes JSON Lines.
            return _line_rows(_nonblank_lines(file), file, columns)
        line = getattr(error, "lineno", 1)
        raise UserError(f"{file}, line {line}: not valid JSON ({_reason(error)}).") from error
    records = enumerate(_records(value, columns), 1)
    return _rows(((f"{file}, item {number}", each) for number, each in records), columns, "item")


def _reason(error: Exception) -> str:
    too_deep = isinstance(error, RecursionError)
    return "nested too deeply" if too_deep else getattr(error, "msg", "a number is too long")


def _records(value: Any, columns: Columns) -> list[Any]:
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    match value:
        case {"columns": [*names], "data": [[*_], *_] as rows}:  # This is pandas' "split".
            header = list(map(str, names))
            return [dict(zip(header, row, strict=False)) for row in rows]
    lists = [each for each in value.values() if isinstance(each, list) and each]
    if not columns.count_in(list(value)):  # A database's reply wraps its records more deeply.
        parts = (part for part in value.values() if isinstance(part, dict))
        inner = (
            each for part in parts if not columns.count_in(list(part)) for each in part.values()
        )
        lists += [each for each in inner if _is_table(each, columns)]
    tables = [each for each in lists if isinstance(each[0], dict)]
    named = [each for each in tables if _is_table(each, columns)]
    # Unwrap {"source": "PubMed", "data": [...]}, but not a paper's {"sections": [{"text": ...}]}.
    has_prose = any(len(each) > LONGEST_LABEL for each in value.values() if type(each) is str)
    if len(named) == 1 and not has_prose:
        return named[0]
    kinds = set(map(type, value.values()))
    if columns.count_in(list(value)):
        if kinds == {dict}:  # pandas writes each column as an object, by row label.
            labels = dict.fromkeys(label for cells in value.values() for label in cells)
            return [{name: cells.get(label) for name, cells in value.items()} for label in labels]
        if kinds == {list} and len(set(map(len, value.values()))) == 1:
            return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
        return [value]
    has_rows = any(isinstance(x, dict) and columns.count_in(list(x)) for x in value.values())
    if not has_rows and _unnested(value, columns) is not value:
        return [value]
    if kinds == {dict}:  # Each row is under its id.
        return [_from_pubmedqa({"id": name} | row) for name, row in value.items()]
    return tables[0] if len(tables) == 1 else [value]


def _is_table(value: object, columns: Columns) -> bool:
    rows = value[:HEADER_ROWS] if isinstance(value, list) else []
    counts = (columns.count_in(list(row)) for row in rows if isinstance(row, dict))
    return len(columns.needed) in counts


def _from_pubmedqa(row: dict[str, Any]) -> dict[str, Any]:
    """Join the pieces of a PubMedQA abstract, whose conclusion is the answer to its title."""
    match row:
        case {"LABELS": [*labels], "CONTEXTS": [*parts], "LONG_ANSWER": answer}:
            pairs = [*zip(labels, parts, strict=False), ("CONCLUSIONS", answer)]
            text = "\n".join(f"{label}\n{part}" for label, part in pairs)
            return {"id": row["id"], "title": row.get("QUESTION"), "text": text}
    return row


def _unnested(row: object, columns: Columns) -> object:
    """Bring the fields of inner objects up, if only one of those has the text."""
    if not isinstance(row, dict) or columns.has("text", [key for key in row if key != "source"]):
        return row
    level, leaves = [row], dict[str, object]()
    for _ in range(DEEPEST_FIELD):
        level = [each for part in level for each in part.values() if isinstance(each, dict)]
        found = ((key, x) for part in level for key, x in part.items() if isinstance(x, str))
        leaves = dict(reversed([(key, x) for key, x in found if key not in _OF_ANYTHING])) | leaves
    return leaves | row if columns.has("text", list(leaves)) else row


def _rows(
    objects: Iterator[tuple[str, object]], columns: Columns, unit: str
) -> Iterator[Row | BadRow]:
    # Writers often leave a null out, so a row that lacks a column has it empty.
    objects = ((place, _unnested(row, columns)) for place, row in objects)
    opening = list(islice(objects, HEADER_ROWS))
    rows = [(place, row) for place, row in opening if isinstance(row, dict)]
    header = list(dict.fromkeys(key for _, row in rows for key in row))
    try:
        if rows:
            columns.locate(header, rows[0][0])
    except MissingColumn:
        raise
    except UserError:  # Two names for a role are fine in rows that each have one of them.
        columns.found_in(list(rows[0][1]), rows[0][0])
        header = []

    @lru_cache(maxsize=64)
    def located(keys: tuple[str, ...]) -> dict[str, str]:
        with suppress(UserError):
            return columns.found_in(list(dict.fromkeys([*header, *keys])), "")
        return columns.found_in(list(keys), place)

    for place, row in chain(opening, objects):
        if isinstance(row, BadRow):
            yield row
        elif not isinstance(row, dict):
            yield BadRow(f"{place}: each {unit} must be a JSON object, in braces.")
        else:
            try:
                yield place, located(tuple(row)), row
            except UserError as error:
                yield BadRow(str(error))
