"""Conditions on a table's columns, such as `Status=Approved`, which choose its rows."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self


def fold_name(name: str) -> str:
    return " ".join(name.replace("_", " ").split()).casefold()


@dataclass(frozen=True)
class Condition:
    """A column's value, or with `is_negated` any other. Neither case nor spacing matters."""

    column: str
    value: str
    is_negated: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := re.fullmatch(r"\s*([^=]*?[^=!\s])\s*(!?)==?(.*)", text, re.DOTALL)):
            raise ValueError(f"{text!r} is not COLUMN=VALUE or COLUMN!=VALUE")
        return cls(found[1], found[3].strip(), bool(found[2]))

    def __str__(self) -> str:
        return f"{self.column}{'!' * self.is_negated}={self.value}"

    def holds(self, cell: str) -> bool:
        return (fold_name(cell) == fold_name(self.value)) != self.is_negated


def unmet(conditions: Iterable[Condition], cells: Mapping[str, str]) -> str:
    """Return the condition that a row fails, if any. Of a column's wanted values, one will do.

    `cells` has the row's value for each condition's column.
    """
    wanted: dict[str, list[Condition]] = {}
    for each in conditions:
        wanted.setdefault(str(each) if each.is_negated else fold_name(each.column), []).append(each)
    for choices in wanted.values():
        if not any(each.holds(cells[each.column]) for each in choices):
            return " or ".join(map(str, choices))
    return ""
