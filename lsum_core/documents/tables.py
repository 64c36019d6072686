"""Rows of CSV, Excel and Parquet files, streamed, each with its place in the file."""

import csv
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise, repeat
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lsum_core.documents.columns import Columns
from lsum_core.documents.csv_records import Record, records
from lsum_core.documents.document import BadRow, Cells
from lsum_core.documents.encoding import undamaged
from lsum_core.documents.filters import fold_name
from lsum_core.documents.streams import MIB, File, lines_as_found, open_seekable
from lsum_core.documents.workbook import sheets
from lsum_core.errors import UserError
from lsum_core.spreadsheet import with_formula

log = logging.getLogger(__name__)

MAX_COLUMNS = 100_000  # in a CSV file's header; a table of gene expression has 60,000
MAX_CELL_CHARACTERS = 10_000_000
HEADER_SEARCH_LINES = 20
DELIMITERS = ",;\t|"
LONGEST_NAME = 60  # characters, of a column in a file that is called .txt
_PARQUET_ERRORS = pa.ArrowInvalid, pa.ArrowCapacityError, pa.ArrowNotImplementedError, UnicodeError

# A row is its place in the file, the name of each role's column, and the values by column.
Row = tuple[str, dict[str, str], dict[str, Any]]


def whole_rows(rows: Iterable[Row | BadRow]) -> Iterator[Row]:
    """Yield the rows of a table that is of no use with one missing."""
    for row in rows:
        if isinstance(row, BadRow):
            raise row
        yield row


def csv_rows(file: File, columns: Columns) -> Iterator[Row | BadRow]:
    """Yield the rows of a CSV file, whose delimiter is whichever gives the best header."""
    name, lines = str(file), lines_as_found(file)
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    opening = list(islice(lines, HEADER_SEARCH_LINES))
    if not "".join(opening).strip():
        return
    candidates = (
        (_find_header((_cells(line, delimiter) for line in opening), columns), delimiter)
        for delimiter in DELIMITERS
    )
    (_, minus_skipped, _), delimiter = max(candidates)
    list(undamaged(opening[: 1 - minus_skipped], name))
    found = records(chain(opening[-minus_skipped:], lines), delimiter, 1 - minus_skipped)
    if (first := next(found)).misquoted:
        raise _broken(name, first, first.misquoted, delimiter)
    place = f"{name}, line {first.first_line}"
    if len(header := first.cells) > MAX_COLUMNS:
        raise UserError(f"{place} has over {MAX_COLUMNS:,} columns. Keep those with the text.")
    located = columns.locate(header, place)
    needed = (column for role, column in located.items() if role in (*columns.needed, "id"))
    shortest, names = 1 + max(map(header.index, needed)), _Header(header)
    for record in found:
        place, cells = f"{name}, line {record.first_line}", record.cells
        if "edited" in located:
            cells = list(map(with_formula, cells))
        if record.misquoted:
            yield _broken(name, record, record.misquoted, delimiter)
        elif not names.is_above(cells):
            continue
        elif record.damaged:
            bad = BadRow(f"{place} {record.damaged}")
            bad.cells = Cells(names.row(cells), located)
            yield bad
        elif len(cells) < shortest or any(map(str.strip, cells[len(header) :])):
            misfit = f"{len(cells)} cells under a header of {len(header)}"
            yield _broken(name, record, misfit, delimiter)
        else:
            yield place, located, names.row(cells)


def looks_like_a_table(opening: Sequence[str], columns: Columns) -> bool:
    """Return whether a text file's first lines have a header, with a row of its width below."""
    for delimiter in DELIMITERS:
        rows = [cells for line in opening if any(cells := _cells(line, delimiter))]
        for header, row in pairwise(rows[:6]):
            are_names = all(len(x) <= LONGEST_NAME and not x.endswith(".") for x in header)
            is_known = any(Columns(text=name).has("text", header) for name in (None, columns.text))
            is_ruled = delimiter == "\t" and all(len(each) == len(header) for each in rows)
            is_ruled &= header is rows[0] and all(x[:1].isalpha() and x[-1] != ":" for x in header)
            has_row = len(row) == len(header) or (delimiter == "\t" and len(row) > 1)
            if len(header) > 1 and are_names and ((is_known and has_row) or is_ruled):
                return True
    return False


def _broken(name: str, record: Record, reason: str, delimiter: str) -> BadRow:
    extent = f", up to line {record.last_line}" * (record.last_line > record.first_line)
    return BadRow(
        f"{name}, line {record.first_line}: broken row ({reason}{extent}). Put a cell that holds "
        f'{delimiter!r}, a quote or a line break in quotes, and write a quote inside it as "".'
    )


class _Header:
    """A table's column names, made distinct so that no cell is lost."""

    def __init__(self, names: list[str]) -> None:
        self._folded, self._names, seen = list(map(fold_name, names)), [], Counter[str]()
        for name, folded in zip(names, self._folded, strict=True):
            seen[folded] += 1
            self._names.append(
                folded and (name if seen[folded] == 1 else f"{name} ({seen[folded]})")
            )

    def row(self, cells: list[str]) -> dict[str, Any]:
        names = chain(self._names, repeat(""))
        pairs = enumerate(zip(names, cells, strict=False), 1)
        return {name or f"column {n}": cell for n, (name, cell) in pairs if name or cell}

    def is_above(self, cells: list[str]) -> bool:
        """Return whether these cells are data, and neither empty nor the header again."""
        repeats = len(cells) == len(self._folded) and all(
            fold_name(cell[:200]) == name for cell, name in zip(cells, self._folded, strict=True)
        )
        return any(map(str.strip, cells)) and not repeats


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
        was_read, names = True, _Header(header)
        for number, cells in chain(first_rows, rows):
            if number > 1 - minus_skipped and names.is_above(cells):
                yield (
                    f"{sheet}, row {number}",
                    located,
                    names.row(cells + [""] * (len(header) - len(cells))),
                )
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
            names = None if columns.keeps_cells else list(set(located.values()))
            batches = table.iter_batches(batch_size=256, columns=names, use_threads=False)
            rows = chain.from_iterable(batch.to_pylist() for batch in batches)
            for number, row in enumerate(rows, 1):
                yield f"{file}, row {number}", located, row
    except _PARQUET_ERRORS as error:
        raise UserError(f"{file} is not a whole Parquet file ({error}).") from error
