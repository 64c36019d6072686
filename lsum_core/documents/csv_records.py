"""The records of a CSV file, of which a broken one costs no other."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from lsum_core.documents.encoding import DamagedLine

LONGEST_BROKEN_CELL = 200  # lines that are searched for the end of a cell with a stray quote


@dataclass(frozen=True)
class Record:
    first_line: int
    last_line: int
    cells: list[str]
    misquoted: str = ""  # the parser's complaint, in which case there are no cells
    damaged: str = ""  # the reason of a `DamagedLine` in it


class _Lines:
    """Lines that can be looked ahead of, and put back."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines, self.waiting = lines, deque[str]()
        self.taken: list[str] = []

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        self.taken.append(self.waiting.popleft() if self.waiting else next(self._lines))
        return self.taken[-1]

    def ahead(self, count: int) -> list[str]:
        self.waiting.extend(islice(self._lines, max(0, count - len(self.waiting))))
        return list(islice(self.waiting, count))


def records(lines: Iterator[str], delimiter: str, first_line: int) -> Iterator[Record]:
    reader = csv.reader(source := _Lines(lines), delimiter=delimiter, strict=True)
    width = 0  # the header's
    while True:
        source.taken, cells, misquoted = [], [], ""
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            misquoted = str(error)
        # Many programs put no quotes round a tab-separated cell, so there a quote is just text.
        is_bare = [delimiter == "\t" and line.count("\t") == width - 1 for line in source.taken]
        is_literal = is_bare[0] and (misquoted or (width > 1 and is_bare[1:] and all(is_bare)))
        if misquoted or is_literal:  # An open quote has swallowed the good rows below it.
            source.waiting.extendleft(reversed(source.taken[1:]))
            del source.taken[1:]
        if is_literal:
            cells, misquoted = source.taken[0].rstrip("\r\n").split("\t"), ""
        elif misquoted:
            for _ in range(_rest_of_cell(source.ahead(LONGEST_BROKEN_CELL), delimiter)):
                next(source)
        width = width or len(cells)
        damage = (line.reason for line in source.taken if isinstance(line, DamagedLine))
        last_line = first_line + len(source.taken) - 1
        yield Record(first_line, last_line, cells, misquoted, next(damage, ""))
        first_line = last_line + 1


def _rest_of_cell(lines: list[str], delimiter: str) -> int:
    """Return how many of these lines go on with a broken row, since they close a quoted cell."""
    sign, count = re.escape(delimiter), 0
    quote = re.compile(rf'(?P<opens>(?:^|{sign})")(?!{sign}|\s*$)|"(?:{sign}|\s*$)')
    for number, line in enumerate(lines, 1):
        if found := quote.search(line.replace('""', "")):
            if found["opens"]:
                break
            count = number
    return count
