"""The sheets of an Excel workbook, as rows of text. Empty rows and cells take no memory."""

import warnings
from collections.abc import Iterator
from typing import Any

from lsum_core.documents.columns import cell_string
from lsum_core.documents.streams import MIB, File, office_file, refusing_malformed
from lsum_core.errors import UserError

MAX_WORKBOOK_BYTES = 512 * MIB  # unpacked
MAX_SHEET_COLUMNS = 16_384  # as in Excel

# A row is its number in the sheet, and its cells up to the last that has a value.
SheetRow = tuple[int, list[str]]


class TypedCell(str):
    """The text of a cell that holds a number, a date or the like."""

    value: object


def _text_of(value: object) -> str:
    from openpyxl.utils.escape import unescape

    if isinstance(value, str):
        return unescape(value)
    cell = TypedCell(cell_string(value))
    cell.value = value
    return cell


def sheets(file: File) -> Iterator[tuple[str, Iterator[SheetRow]]]:
    """Yield each sheet's title, and those of its rows that have a value."""
    import openpyxl

    content = office_file(file, MAX_WORKBOOK_BYTES)
    # openpyxl warns about styles, which are of no use here.
    with refusing_malformed(file, "workbook"), warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(content, read_only=True, data_only=True, keep_links=False)
    return ((sheet.title, _rows(sheet, file)) for sheet in book.worksheets)


def _rows(sheet: Any, file: File) -> Iterator[SheetRow]:
    # `sheet.values` wraps this parser, but fills every gap between rows and between cells, and
    # keeps each row's formatting: 600 MB where a format runs down to a sheet's last row.
    from openpyxl.worksheet._reader import WorkSheetParser

    book = sheet.parent
    with refusing_malformed(file, "workbook"), sheet._get_source() as source:
        parser = WorkSheetParser(
            source,
            sheet._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        for number, cells in parser.parse():
            parser.row_dimensions.clear()
            values = {cell["column"]: cell["value"] for cell in cells if cell["value"] is not None}
            if max(len(cells), width := max(values, default=0)) > MAX_SHEET_COLUMNS:
                raise UserError(
                    f"{file}, sheet {sheet.title!r}, row {number} has over {MAX_SHEET_COLUMNS:,} "
                    "columns, which is more than Excel allows. Save the sheet as .csv."
                )
            if values:
                texts = [""] * width
                for column, value in values.items():
                    texts[column - 1] = _text_of(value)
                yield number, texts
