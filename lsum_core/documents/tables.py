"""Rows of JSON Lines, CSV and Parquet files, streamed, each with its place in the file."""

import csv
import io
import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from lsum_core.documents.columns import Columns, fold
from lsum_core.errors import UserError
from lsum_core.storage import Location

MAX_CELL_CHARACTERS = 10_000_000
HEADER_SEARCH_LINES = 20

# The place, the columns that hold each role, and the values by column.
Row = tuple[str, dict[str, str], dict[str, Any]]


def open_text(file: Location) -> TextIO:
    stream = file.filesystem.open_input_stream(file.path)  # unpacks by the file's suffix
    return io.TextIOWrapper(stream, encoding="utf-8-sig", newline="")


def json_lines_rows(file: Location, columns: Columns) -> Iterator[Row]:
    located: dict[str, str] = {}
    with open_text(file) as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            place = f"{file}, line {number}"
            try:
                row = json.loads(line)
            except (ValueError, RecursionError) as error:
                reason = getattr(error, "msg", error)
                raise UserError(
                    f"{place}: not valid JSON ({reason}). Each line must be one whole object."
                ) from error
            if not isinstance(row, dict):
                raise UserError(f"{place}: each line must be a JSON object, in braces.")
            # Writers often leave a null out, so a row that lacks a column has it empty.
            if not located or columns.count_in(list(row)) == len(columns.needed):
                located = columns.locate(row, place)
            yield place, located, row


def csv_rows(file: Location, columns: Columns) -> Iterator[Row]:
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    with open_text(file) as lines:
        opening = list(islice(lines, HEADER_SEARCH_LINES))
        if not "".join(opening).strip():
            return
        skipped, delimiter = _find_header(opening, columns)
        reader = csv.reader(chain(opening[skipped:], lines), delimiter=delimiter, strict=True)
        place = f"{file}, line {skipped + 1}"
        try:
            header = next(reader)
            located = columns.locate(header, place)
            shortest = 1 + max(map(header.index, located.values()))
            place = f"{file}, line {skipped + reader.line_num + 1}"
            for cells in reader:
                repeats_header = len(cells) == len(header) and all(
                    fold(cell[:200]) == fold(name) for cell, name in zip(cells, header, strict=True)
                )
                if any(map(str.strip, cells)) and not repeats_header:
                    if len(cells) < shortest or any(map(str.strip, cells[len(header) :])):
                        raise csv.Error(f"{len(cells)} cells under a header of {len(header)}")
                    yield place, located, dict(zip(header, cells, strict=False))
                place = f"{file}, line {skipped + reader.line_num + 1}"
        except csv.Error as error:
            raise UserError(
                f"{place}: broken row ({error}). Put a cell that holds {delimiter!r}, a quote or "
                'a line break in quotes, and write a quote inside it as "".'
            ) from error


def _find_header(lines: list[str], columns: Columns) -> tuple[int, str]:
    """The line and the separator that give most of the needed columns. A title may come first."""
    candidates = []
    for delimiter in ",;\t|":
        widest_above = 0
        for number, line in enumerate(lines):
            cells = next(csv.reader([line[:MAX_CELL_CHARACTERS]], delimiter=delimiter), [])
            width, named = sum(bool(cell.strip()) for cell in cells), columns.count_in(cells)
            # Under a line as wide as itself, one "Article" is a value and not a column's name.
            if width and (named > 1 or widest_above < max(2, width)):
                candidates.append((named, -number, width, delimiter))
            widest_above = max(widest_above, width)
    _, minus_number, _, delimiter = max(candidates)
    return -minus_number, delimiter


def parquet_rows(file: Location, columns: Columns) -> Iterator[Row]:
    try:
        with file.filesystem.open_input_file(file.path) as stream:
            # Buffered and unprefetched, or one large row group would be read whole.
            table = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            located = columns.locate(table.schema_arrow.names, str(file))
            batches = table.iter_batches(batch_size=256, columns=list(set(located.values())))
            rows = chain.from_iterable(batch.to_pylist() for batch in batches)
            for number, row in enumerate(rows, 1):
                yield f"{file}, row {number}", located, row
    except pa.ArrowInvalid as error:
        raise UserError(f"{file} is not a whole Parquet file ({error}).") from error
