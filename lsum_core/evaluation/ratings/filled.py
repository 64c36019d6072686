"""Sheets as raters send them back. A row is known by its code alone, whatever the file's name."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lsum_core.documents.capped import capped
from lsum_core.documents.columns import Columns, fold_name
from lsum_core.documents.streams import File, fetched, name_parts, whole_bytes
from lsum_core.documents.tables import Row, csv_rows, excel_rows, whole_rows
from lsum_core.errors import UserError
from lsum_core.evaluation.ratings.key import Key
from lsum_core.evaluation.ratings.questions import ITEM_COLUMN, QUESTIONS, SCALE
from lsum_core.storage import Location
from lsum_core.text.normalize import composed

TITLES = {"id": ITEM_COLUMN} | {name: question.title for name, question in QUESTIONS.items()}
NO_ANSWER = ("", "-", "na", "n/a", "nan")

# A rating is a whole number, perhaps with a remark that holds no second one.
_RATING = re.compile(r"([1-5])(?:[.,]0*)?(?:( ?[-\u2013\u2014:=(] ?| )([^\W\d]\D*?)\)?)?")


@dataclass(frozen=True)
class Answers:
    """A rater's ratings of one item, and where they were found."""

    file: Location
    place: str
    ratings: dict[str, int]  # by question, without the blanks


class _SheetColumns(Columns):
    def _matches(self, role: str, header: list[str]) -> list[str]:
        return [
            name for name in header if fold_name(name.partition(":")[0]) == fold_name(TITLES[role])
        ]

    def count_in(self, header: list[str]) -> int:
        return sum(self.has(role, header) for role in TITLES)

    def locate(self, header: Iterable[str], place: str) -> dict[str, str]:
        header = list(header)
        for role, title in TITLES.items():
            if (count := len(self._matches(role, header))) != 1:
                raise UserError(
                    f"{place}: {count or 'no'} columns are called {title!r}. A rating sheet has "
                    f"one each of {', '.join(TITLES.values())}."
                )
        return {role: self._matches(role, header)[0] for role in TITLES}


def read_sheets(files: Iterable[Location], key: Key) -> dict[str, Answers]:
    """Return the answers by code. A filled copy beats a blank one, and filled ones must agree."""
    blank: dict[str, Answers] = {}
    filled: dict[str, Answers] = {}
    for file in files:
        found = _read_sheet(file, key)
        raters = {key.items[code].rater for code, answers in found.items() if answers.ratings}
        for code, answers in found.items():
            if (rater := key.items[code].rater) not in raters:
                blank[code] = answers
            elif (first := filled.setdefault(code, answers)).ratings != answers.ratings:
                raise UserError(
                    f"{answers.place}: the ratings differ from those at {first.place}. "
                    f"Both are copies of {rater}'s sheet. Keep one."
                )
    return blank | filled


def _read_sheet(file: Location, key: Key) -> dict[str, Answers]:
    rows = [
        (place, {role: cells.get(name, "").strip() for role, name in located.items()})
        for place, located, cells in capped(_rows, fetched(file))
    ]
    if not rows:
        raise UserError(f"{file} has no rows. Ask for it again, or leave it out.")
    if not any(cells["id"].upper() in key.items for _, cells in rows):
        raise UserError(
            f"{rows[0][0]}: neither the code {rows[0][1]['id'][:20]!r} nor any below it is in the "
            "key, so this sheet is from another study. Leave it out, or give that study's folder."
        )
    found: dict[str, Answers] = {}
    for place, cells in rows:
        code = cells["id"].upper()
        given = {name: cells[name] for name in QUESTIONS if fold_name(cells[name]) not in NO_ANSWER}
        if code in key.items:
            place = f"{place} (item {code})"
            ratings = found.setdefault(code, Answers(file, place, {})).ratings
            for name, cell in given.items():
                rating = _rating(cell, f"{place}: {TITLES[name]}")
                if ratings.setdefault(name, rating) != rating:
                    raise UserError(
                        f"{place}: {TITLES[name]} is {rating}, but {ratings[name]} on an earlier "
                        "row of this item. Keep one."
                    )
        elif given:  # A row without ratings is a note, or an item that is counted as unrated.
            cause = f"the unknown item code {code[:20]!r}" if code else "no item code"
            raise UserError(f"{place}: ratings with {cause}. Restore the code, or remove the row.")
    return found


def _rating(cell: str, place: str) -> int:
    if found := _RATING.fullmatch(fold_name(composed("NFKC", cell))):
        rating, separator, remark = int(found[1]), found[2], found[3]
        # "4 - poor" may be the scale upside down, and "3 or so" is no decision.
        if remark in (None, SCALE[rating]) or (separator.strip() and remark not in SCALE.values()):
            return rating
    raise UserError(
        f"{place} is {cell[:40]!r}, which is not clearly one of 1, 2, 3, 4 and 5. "
        "Ask the rater, or empty the cell."
    )


def _rows(file: File) -> Iterator[Row]:
    columns = _SheetColumns(needed=("id",))
    if name_parts(file)[1] not in (".xlsx", ".csv", ".tsv", ".txt"):
        raise UserError(f"{file}: save it as .xlsx or .csv, or move it away if it is no sheet.")
    # Renaming a file does not convert it. The second signature is a locked or older workbook's.
    is_workbook = whole_bytes(file).startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0"))
    return whole_rows((excel_rows if is_workbook else csv_rows)(file, columns))
