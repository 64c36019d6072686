"""The document that every reader gives, and its sections."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from lsum_core.errors import UserError

ABSTRACT = 0  # This is the level of an abstract's sections. The body's levels start at 1.
NO_ABSTRACT = "No abstract was found, so the whole text is used."
# What an editor did with the summary. The order is that of the trust which a version gets.
Review = Literal["approved", "", "edited"]


@dataclass(frozen=True)
class Section:
    heading: str
    text: str  # a paragraph a line
    level: int = ABSTRACT


@dataclass(frozen=True)
class Cells:
    """A table's row as the user saved it."""

    values: Mapping[str, object]  # by column
    columns: Mapping[str, str]  # the column of each role, such as "text"


class BadRow(UserError):
    """A table's row that cannot be read. The rows after it can."""

    id = ""
    cells: Cells | None = None  # what could be made out of it


@dataclass(frozen=True)
class Document:
    """A text with its lay summary. Every string is normalised, and empty if the file has none."""

    id: str
    text: str  # a table's cell, or a paper's abstract; after `select`, what the model is given
    summary: str = ""
    place: str = field(default="", compare=False)  # for messages: "pairs.csv, line 12"
    title: str = ""
    sections: tuple[Section, ...] = ()  # where the file has more structure than `text` shows
    identifiers: tuple[str, ...] = ()  # those that the file itself gives, such as a DOI
    notes: tuple[str, ...] = ()  # messages about parts that were looked for and not found
    asides: tuple[str, ...] = field(default=(), repr=False)  # the lines of its tables and boxes
    written: str = field(default="", compare=False, repr=False)  # all of a file of prose, in order
    review: Review = field(default="", repr=False)
    excluded: str = field(default="", repr=False)  # why the user does not want this row, if so
    cells: Cells | None = field(default=None, compare=False, repr=False)  # only on request

    @property
    def body(self) -> list[Section]:
        return [section for section in self.sections if section.level > ABSTRACT]

    def has(self, role: str) -> bool:
        """Return whether it has a text, a summary or an id. A paper's body counts as a text."""
        return bool(getattr(self, role)) or (role == "text" and any(s.text for s in self.body))


def joined(sections: Iterable[Section]) -> str:
    """Return the sections as text, with a line for each heading and each paragraph."""
    return "\n".join(filter(None, (line for s in sections for line in (s.heading, s.text))))


def paper(
    name: str,
    place: str,
    sections: Iterable[Section],
    *,
    title: str = "",
    summary: str = "",
    identifiers: Iterable[str] = (),
) -> Document:
    """Return a document whose text is its abstract. Its id is its first identifier, or `name`."""
    sections, given = tuple(sections), tuple(filter(None, identifiers))
    abstract = joined(s for s in sections if s.level == ABSTRACT and s.text)
    return Document(given[0] if given else name, abstract, summary, place, title, sections, given)
