"""The results as a workbook for editors, in which no text can become a formula."""

import json
import re
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from lsum_core.documents.columns import cell_string
from lsum_core.documents.reviews import APPROVED, CUT, EDITED, REVIEW
from lsum_jobs.bulk.table import Table

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_575, 16_384, 32_767  # These are Excel's limits.
LARGEST_NUMBER = 10**15  # Excel rounds a larger one, such as a long id.
WIDE, NARROW = 80, 16  # characters
LINE, TALLEST = 15, 409  # points
WIDTHS = {"summary": WIDE, EDITED: WIDE, "flags": 60, "warnings": 36, "error": 36}
PROMPTS = {
    EDITED: "Write your version here, and leave the other columns as they are.",
    REVIEW: f"Choose {APPROVED} if the summary needs no change.",
}
# XML cannot hold these characters, so a workbook spells them as _x0001_. Text that already looks so
# gets its underscore spelt that way too.
_UNWRITABLE = re.compile(r"[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_WRAPPED = Alignment("left", "top", wrap_text=True)
_RULED = Border(*[Side("thin", "C8C8C8")] * 4)


def as_text(value: object) -> str:
    is_nested = isinstance(value, list | dict)
    return json.dumps(value, ensure_ascii=False, default=str) if is_nested else cell_string(value)


def write_xlsx(table: Table, file: Path) -> None:
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Summaries")
    widths = _lay_out(sheet, table)
    heading = {"font": Font("Calibri", 11, bold=True), "fill": PatternFill("solid", "DDE5F0")}
    sheet.append([_cell(sheet, name, **heading) for name in table.columns])
    to_fill = {"fill": PatternFill("solid", "FFF8D6"), "border": _RULED}
    styles = {table.added[field]: to_fill for field in PROMPTS}
    for number, row in enumerate(table.rows(), 2):
        # Not every program fits a row to its text, so each is given its height.
        lines = max(_lines(as_text(value), widths[name]) for name, value in row.items())
        sheet.row_dimensions[number].height = min(LINE * lines, TALLEST)
        sheet.append([_cell(sheet, value, **styles.get(name, {})) for name, value in row.items()])
        del sheet.row_dimensions[number]  # The row is written, and memory must stay flat.
    book.save(file)


def _lines(text: str, width: int) -> int:
    return sum(len(line) // width + 1 for line in text.split("\n"))


def _lay_out(sheet: Any, table: Table) -> dict[str, int]:
    """Set the filter and the editors' prompts, and return the width given to each column."""
    letters = {name: get_column_letter(number) for number, name in enumerate(table.columns, 1)}
    widths = {column: WIDTHS.get(field, NARROW) for field, column in table.added.items()}
    opening = [row for row, _ in zip(table.rows(), range(50), strict=False)]
    for name, letter in letters.items():
        longest = max(len(as_text(row[name])) for row in opening)
        widths.setdefault(name, min(max(longest + 2, 12), WIDE))
        sheet.column_dimensions[letter].width = widths[name]
    last = len(table.backlog.entries) + 1
    sheet.freeze_panes = "B2"
    sheet.auto_filter.ref = f"A1:{letters[table.columns[-1]]}{last}"
    for field, prompt in PROMPTS.items():
        choices = {"type": "list", "formula1": f'"{APPROVED},Rejected"'} if field == REVIEW else {}
        rule = DataValidation(allow_blank=True, showInputMessage=True, prompt=prompt, **choices)
        rule.add(f"{letters[table.added[field]]}2:{letters[table.added[field]]}{last}")
        sheet.data_validations.append(rule)
    return widths


def _cell(sheet: Any, value: object, **style: object) -> Any:
    is_number = isinstance(value, int | float) and abs(value) < LARGEST_NUMBER
    is_time = isinstance(value, date | time | timedelta) and not getattr(value, "tzinfo", None)
    cell = WriteOnlyCell(sheet, value if is_number or is_time else None)
    if cell.value is None:
        text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", as_text(value))
        if len(units := text.encode("utf-16-le")) > 2 * MAX_CHARACTERS:  # Excel counts in UTF-16.
            text = units[: 2 * (MAX_CHARACTERS - len(CUT))].decode("utf-16-le", "ignore") + CUT
        if text:
            cell.value, cell.data_type = text, "s"
        # It stays text when it is edited, so that a list may start with a dash.
        cell.quotePrefix = True
    cell.alignment = _WRAPPED
    for name, setting in style.items():
        setattr(cell, name, setting)
    return cell
