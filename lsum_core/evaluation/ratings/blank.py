"""The sheets that raters are given. Nothing here knows which system wrote a summary."""

import csv
import io
import re
import textwrap
from collections.abc import Iterator, Mapping
from itertools import zip_longest

from openpyxl import Workbook
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.worksheet import Worksheet

from lsum_core.evaluation.ratings.questions import ITEM_COLUMN, QUESTIONS, SCALE
from lsum_core.spreadsheet import without_formula

Texts = Mapping[str, tuple[str, str]]  # the source and the summary, by code

HEADER = [
    ITEM_COLUMN,
    "Source",
    "Summary",
    *(f"{q.title}: {q.wording} (1 {SCALE[1]} to 5 {SCALE[5]})" for q in QUESTIONS.values()),
]
STEPS = ", ".join(f"{rating} {label}" for rating, label in SCALE.items())
INSTRUCTIONS = (
    f"Read each source and its summary, then rate the summary in the four yellow cells: {STEPS}. "
    "A long item runs over several rows. Work on your own, leave a cell empty if you cannot "
    f"judge, and keep the {ITEM_COLUMN} column as it is."
)
TEXT_WIDTH = 62  # characters
LINE_HEIGHT = 15  # points
# Excel scrolls by whole rows and stops a row at 409 points, so a taller text could not be read.
ROW_LINES = 18
CSV_ROW_LINES = 250  # an Excel cell holds 253 line breaks and 32,767 characters

_ILLEGAL = re.compile(r"[\x00-\x09\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_WRAPPER = textwrap.TextWrapper(
    TEXT_WIDTH, replace_whitespace=False, drop_whitespace=False, break_on_hyphens=False
)
_WRAPPED = Alignment("left", "top", wrap_text=True, indent=1)
_RULE = Side(style="thin")


def csv_sheet(texts: Texts) -> bytes:
    writer = csv.writer(out := io.StringIO())
    writer.writerow(HEADER)
    for code, pair in texts.items():
        for row in _rows(pair, CSV_ROW_LINES):
            writer.writerow([code, *map(without_formula, row), *[""] * len(QUESTIONS)])
    return out.getvalue().encode("utf-8-sig")  # Without the mark, Excel assumes a code page.


def xlsx_sheet(texts: Texts) -> bytes:
    book = Workbook()
    sheet = book.active
    _lay_out(sheet)
    validation = DataValidation(
        "list", f'"{",".join(map(str, SCALE))}"', allow_blank=True, showErrorMessage=True
    )
    validation.error = f"Choose one of: {STEPS}."
    sheet.add_data_validation(validation)
    number = sheet.max_row
    for code, pair in texts.items():
        first = number + 1
        for number, row in enumerate(_rows(pair, ROW_LINES), first):
            for column, text in enumerate((code, *row), 1):
                cell = sheet.cell(number, column, text)
                # The cell stays text, and no formula, even after a rater has edited it.
                cell.data_type, cell.quotePrefix, cell.alignment = "s", True, _WRAPPED
            lines = max(len(_wrapped_lines(text)) for text in row)
            sheet.row_dimensions[number].height = LINE_HEIGHT * (lines + 1)
        validation.add(f"D{first}:G{number}")
        for cell in sheet[number][:3]:
            cell.border = Border(bottom=_RULE)
        for cell in sheet[number][3:]:
            cell.border = Border(_RULE, _RULE, _RULE, _RULE)
            cell.fill = PatternFill("solid", "FFF8D6")
            cell.alignment = Alignment("center", "center")
    book.save(out := io.BytesIO())
    return out.getvalue()


def _lay_out(sheet: Worksheet) -> None:
    sheet.title = "Ratings"
    sheet.append([INSTRUCTIONS])
    sheet.append(HEADER)
    sheet.merge_cells("A1:G1")
    sheet["A1"].alignment = _WRAPPED
    widths = 13, *[TEXT_WIDTH + 2] * 2, *[21] * len(QUESTIONS)
    for cell, width in zip(sheet[2], widths, strict=True):
        cell.font = Font("Calibri", 10, bold=True)
        cell.fill, cell.alignment = PatternFill("solid", "DDE5F0"), _WRAPPED
        sheet.column_dimensions[cell.column_letter].width = width
    sheet.row_dimensions[1].height = 2.2 * LINE_HEIGHT
    sheet.row_dimensions[2].height = 5.5 * LINE_HEIGHT
    sheet.freeze_panes = "A3"
    sheet.sheet_view.showGridLines = False  # They would cut through an item.


def _rows(pair: tuple[str, str], most_lines: int) -> Iterator[tuple[str, ...]]:
    texts = (_ILLEGAL.sub(" ", text).strip() or "(empty)" for text in pair)
    return zip_longest(*(_cells(text, most_lines) for text in texts), fillvalue="")


def _cells(text: str, most_lines: int) -> Iterator[str]:
    """Cut a text into cells at sentence ends, since a gap within one looks like bad grammar."""
    while text:
        piece = "".join(_wrapped_lines(text[: (most_lines + 1) * TEXT_WIDTH])[:most_lines])
        if piece != text and (whole := re.match(r".*\.\s(?=[A-Z])", piece, re.DOTALL)):
            piece = whole[0]
        yield piece.strip()
        text = text[len(piece) :].lstrip()


def _wrapped_lines(text: str) -> list[str]:
    """Return the lines roughly as a cell wraps them. Joined, they are the text."""
    return [line for each in text.splitlines(keepends=True) for line in _WRAPPER.wrap(each)]
