"""Rows of CSV, Excel and Parquet files, streamed, each with its place in the file."""

import csv
import logging
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lsum_core.documents.columns import Columns, fold_name
from lsum_core.documents.streams import MIB, File, lines_of, open_seekable
from lsum_core.documents.workbook import sheets
from lsum_core.errors import UserError

log = logging.getLogger(__name__)

MAX_COLUMNS = 100_000  # in a CSV file's header; a table of gene expression has 60,000
MAX_CELL_CHARACTERS = 10_000_000
HEADER_SEARCH_LINES = 20
_PARQUET_ERRORS = pa.ArrowInvalid, pa.ArrowCapacityError, pa.ArrowNotImplementedError, UnicodeError

# A row is its place in the file, the name of each role's column, and the values by column.
Row = tuple[str, dict[str, str], dict[str, Any]]


def csv_rows(file: File, columns: Columns) -> Iterator[Row]:
    """Yield the rows of a CSV file, whose delimiter is whichever gives the best header."""
    lines = lines_of(file)
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    opening = list(islice(lines, HEADER_SEARCH_LINES))
    if not "".join(opening).strip():
        return
    candidates = (
        (_find_header((_cells(line, delimiter) for line in opening), columns), delimiter)
        for delimiter in ",;\t|"
    )
    (_, minus_skipped, _), delimiter = max(candidates)
    reader = csv.reader(chain(opening[-minus_skipped:], lines), delimiter=delimiter, strict=True)
    place = f"{file}, line {1 - minus_skipped}"
    try:
        if len(header := next(reader)) > MAX_COLUMNS:
            raise UserError(f"{place} has over {MAX_COLUMNS:,} columns. Keep those with the text.")
        located = columns.locate(header, place)
        needed = (name for role, name in located.items() if role in (*columns.needed, "id"))
        shortest = 1 + max(map(header.index, needed))
        name, folded = str(file), list(map(fold_name, header))
        place = f"{name}, line {reader.line_num + 1 - minus_skipped}"
        for cells in reader:
            if _is_data(cells, folded):
                if len(cells) < shortest or any(map(str.strip, cells[len(header) :])):
                    raise csv.Error(f"{len(cells)} cells under a header of {len(header)}")
                yield place, located, dict(zip(header, cells, strict=False))
            place = f"{name}, line {reader.line_num + 1 - minus_skipped}"
    except csv.Error as error:
        raise UserError(
            f"{place}: broken row ({error}). Put a cell that holds {delimiter!r}, a quote or "
            'a line break in quotes, and write a quote inside it as "".'
        ) from error


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[:MAX_CELL_CHARACTERS]], delimiter=delimiter), [])[:MAX_COLUMNS]


def _find_header(rows: Iterable[list[str]], columns: Columns) -> tuple[int, int, int]:
    """Find the row that names most of the needed columns, since a title may come first.

    Return their count, the row's index negated, and its width, so that the best tuple is greatest.
    """
    candidates, widest_above = [(0, 0, 0)], 0
    for number, cells in enumerate(rows):
        width, named = sum(bool(cell.strip()) for cell in cells), columns.count_in(cells)
        # Under a line as wide as itself, one "Article" is a value and not a column's name.
        if width and (named > 1 or widest_above < max(2, width)):
            candidates.append((named, -number, width))
        widest_above = max(widest_above, width)
    return max(candidates[1:] or candidates)


def _is_data(cells: list[str], folded_header: list[str]) -> bool:
    repeats_header = len(cells) == len(folded_header) and all(
        fold_name(cell[:200]) == name for cell, name in zip(cells, folded_header, strict=True)
    )
    return any(map(str.strip, cells)) and not repeats_header


def excel_rows(file: File, columns: Columns) -> Iterator[Row]:
    """Yield the rows of every sheet that has the needed columns."""
    refusals, was_read = [], False
    for title, rows in sheets(file):
        first_rows = list(islice(rows, HEADER_SEARCH_LINES))
        by_number = dict(first_rows)
        opening = [by_number.get(number, []) for number in range(1, HEADER_SEARCH_LINES + 1)]
        _, minus_skipped, width = _find_header(opening, columns)
        if not width:
            continue
        header = opening[-minus_skipped]
        sheet = f"{file}, sheet {title!r}"
        try:
            located = columns.locate(header, f"{sheet}, row {1 - minus_skipped}")
        except UserError as error:
            refusals.append(error)
            continue
        was_read, folded = True, list(map(fold_name, header))
        for number, cells in chain(first_rows, rows):
            if number > 1 - minus_skipped and _is_data(cells, folded):
                yield f"{sheet}, row {number}", located, dict(zip(header, cells, strict=False))
    for refusal in refusals:
        if not was_read:
            raise refusal
        log.warning("A sheet is passed over. %s", refusal)


def parquet_rows(file: File, columns: Columns) -> Iterator[Row]:
    try:
        with open_seekable(file) as stream:
            # Without a buffer, or with prefetching, one large row group would be read whole.
            table = pq.ParquetFile(stream, buffer_size=MIB, pre_buffer=False)
            located = columns.locate(table.schema_arrow.names, str(file))
            names = list(set(located.values()))
            batches = table.iter_batches(batch_size=256, columns=names, use_threads=False)
            rows = chain.from_iterable(batch.to_pylist() for batch in batches)
            for number, row in enumerate(rows, 1):
                yield f"{file}, row {number}", located, row
    except _PARQUET_ERRORS as error:
        raise UserError(f"{file} is not a whole Parquet file ({error}).") from error
