"""Which column of a table holds the text, the summary and the id."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Self

from lsum_core.documents.abstracts import read_abstract, without_markup
from lsum_core.documents.document import BadRow, Cells, Document, Section
from lsum_core.documents.filters import Condition, fold_name, unmet
from lsum_core.documents.omitted import TABLES, Omitted
from lsum_core.documents.outline import Block, outline
from lsum_core.documents.prose import unwrapped
from lsum_core.documents.reviews import CUT, EDITED, OWN_PREFIX, REVIEW, Reviewed, Version
from lsum_core.documents.streams import refusing_malformed
from lsum_core.errors import UserError
from lsum_core.text.normalize import normalize

# `source` and `target` often mean something else (a journal, an audience), so they come second.
_SUMMARIES = (
    ("summary", "pls", "highlights"),
    ("digest", "lay summary", "plain language summary"),
    ("target",),
)
USUAL_NAMES = {
    "text": (
        ("text", "abstract", "article"),
        # Zotero, Europe PMC, Web of Science and ClinicalTrials.gov have these names.
        ("abstract note", "abstractnote", "abstract text", "abstracttext", "ab"),
        ("brief summary", "briefsummary"),
        ("source",),
    ),
    "summary": ((EDITED,), *_SUMMARIES),
    "draft": ((f"{OWN_PREFIX}summary",), ("summary",), *_SUMMARIES),  # what an editor was given
    "edited": ((EDITED,),),
    "review": ((REVIEW,),),
    "reviewed": ((f"{OWN_PREFIX}review",),),  # as `lsum data prepare` keeps what an editor did
    "writer": ((f"{OWN_PREFIX}model",), ("model",)),  # With the next, it marks lsum's own table.
    "count": (("truth flags", f"{OWN_PREFIX}truth flags"),),
    "file": (("file",),),
    "id": (("id",), ("nctid", "nct id", "nct number")),
    "pmid": (("pmid", "pubmedid", "pubmed id"),),
    "doi": (("doi",), ("di",)),
    "title": (("title",), ("article title", "study title", "brieftitle", "ti")),
    "cochrane": (("cochrane review id",),),  # This export has the lay summary in the abstract.
    "body": (("body sections",),),  # as `lsum data prepare` writes a paper's
    "headings": (("section headings",),),  # BioLaySumm's: one for each line of the text
}
GLOSSARY_NAMES = {
    "term": (("term", "terms", "medical term", "word", "jargon"),),
    "alternative": (
        ("plain alternative", "plain language", "alternative", "plain"),
        ("definition", "definitions", "meaning"),
    ),
}
PUBMED_CSV = (
    "this is PubMed's CSV, which has no abstracts. Save the search again in the format "
    '"PubMed" or "Abstract (text)".'
)
_PROSE_WORD = re.compile(
    r"(?<![\w./-])(?!(?:of|the|and|for|in|on|de|et|al|doi|pp)\b)[a-z]+\b(?![/:])"
)
_FILTER = "where "  # A condition's column has this and its own name for a role.
# Spreadsheets, R, pandas and Scopus write these for an empty cell.
_MISSING = re.compile(r"#(N/A|REF!|VALUE!|NAME\?)|N/?A|n/a|NaN|nan|NULL|\[No abstract available\]")


class MissingColumn(UserError):
    """A table lacks a column that is needed, or that the user named."""

    name: str | None = None  # as the user gave it


@dataclass(frozen=True)
class Columns:
    """What a caller needs of a table, and the names that the user gave for it."""

    needed: tuple[str, ...] = ("text",)
    text: str | None = None
    summary: str | None = None
    id: str | None = None
    where: tuple[Condition, ...] = ()
    version: Version = "reviewed"  # of the summaries in a sheet for editors
    verbatim: bool = False  # whether a cell keeps its markup, as in a run that began so
    keeps_cells: bool = False  # whether each document brings its whole row

    @property
    def named(self) -> list[str]:
        """The names of columns that the user gave."""
        return [*filter(None, (self.text, self.summary, self.id)), *(c.column for c in self.where)]

    def without(self, name: str) -> Self:
        """Return the columns as if the user had not given this name."""
        text, summary, id = (None if n == name else n for n in (self.text, self.summary, self.id))
        where = tuple(each for each in self.where if each.column != name)
        return replace(self, text=text, summary=summary, id=id, where=where)

    def _given(self, role: str) -> str | None:
        if role.startswith(_FILTER):
            return role.removeprefix(_FILTER)
        return {"text": self.text, "summary": self.summary, "id": self.id}.get(role)

    def _names(self, role: str) -> tuple[tuple[str, ...], ...]:
        given = self._given(role)
        return ((fold_name(given),),) if given else USUAL_NAMES.get(role) or GLOSSARY_NAMES[role]

    def _matches(self, role: str, header: list[str]) -> list[str]:
        found = ([name for name in header if fold_name(name) in tier] for tier in self._names(role))
        return next(filter(None, found), [])

    def has(self, role: str, header: list[str]) -> bool:
        return bool(self._matches(role, header))

    def count_in(self, header: list[str]) -> int:
        """Return how many of the needed columns this row names."""
        return sum(self.has(role, header) for role in self.needed)

    def locate(self, header: Iterable[str], place: str) -> dict[str, str]:
        """Return each role's column, and refuse a header that lacks one that is needed or named."""
        header = list(header)
        located = self.found_in(header, place)
        for role in (*self.needed, *(["id"] if self.id else []), *self._filter_roles):
            if (
                role == "text"
                and role not in located
                and {"citation", "first author"} <= set(map(fold_name, header))
            ):
                raise UserError(f"{place}: {PUBMED_CSV}")
            is_inside = role == "summary" and "cochrane" in located and not self.summary
            if role not in located and not is_inside:
                names = [name for tier in self._names(role) for name in tier if name != EDITED][:3]
                present = ", ".join(repr(name[:40]) for name in header[:12]) or "no columns"
                error = MissingColumn(
                    f"{place}: no column is called {' or '.join(map(repr, names or [EDITED]))}; "
                    f"it has {present}. "
                    + (f"Rename one, or name it{way}." if (way := _way(role)) else "Add one.")
                )
                error.name = self._given(role)
                raise error
        return located

    def found_in(self, header: list[str], place: str) -> dict[str, str]:
        """Return each role's column. An optional role is left out unless just one column fits."""
        located = {}
        if {"PT", "TI", "AB"} <= set(header) and not self.id:  # Web of Science's ID is keywords.
            header = [name for name in header if name != "ID"]
        for role in dict.fromkeys((*self.needed, *USUAL_NAMES, *self._filter_roles)):
            matches = self._matches(role, header)
            if len(matches) == 1:
                located[role] = matches[0]
            elif matches and role in (*self.needed, "id", *self._filter_roles):
                raise UserError(
                    f"{place}: the {role.replace(_FILTER, 'column ')} could be in "
                    f"{' or '.join(map(repr, matches))}. "
                    + (f"Rename one, or choose{way}." if (way := _way(role)) else "Rename one.")
                )
        return located

    @property
    def _filter_roles(self) -> list[str]:
        return [_FILTER + each.column for each in self.where]

    def to_document(
        self, row: Mapping[str, object], located: Mapping[str, str], default_id: str, place: str
    ) -> Document | BadRow:
        values = {role: row.get(name) for role, name in located.items()}
        ids = (cell_string(values[role]) for role in ("id", "pmid", "doi") if role in values)
        given = tuple(each for each in map(cell_text, ids) if each not in ("", "None", "-"))
        name = given[0] if given else default_id
        if name == PurePath(cell_string(values.get("file"))).stem:  # Many papers share a name.
            given = given[1:]
        cells = Cells(row, located) if self.keeps_cells else None
        asked = {c.column: cell_string(values.get(_FILTER + c.column)) for c in self.where}
        if failed := unmet(self.where, asked):
            return Document(name, "", place=place, excluded=f"not {failed}")
        try:
            document = self._document(values, located, place)
        except UserError as error:
            bad = BadRow(str(error))
            bad.id, bad.cells = name, cells
            return bad
        return replace(document, id=name, identifiers=given, cells=cells)

    def _document(
        self, values: Mapping[str, object], located: Mapping[str, str], place: str
    ) -> Document:
        def cell_of(role: str) -> str:
            value = values.get(role)
            if not isinstance(value, str) and cell_string(value) and role in self.needed:
                raise UserError(
                    f"{place}: {located[role]!r} must be text, but it is {repr(value)[:40]}."
                )
            text = cell_text(value) if isinstance(value, str) else ""
            # A list of headings has one for each line, so those lines are no wrapping.
            return text if values.get("headings") else "\n".join(unwrapped(text.split("\n")))

        def text_of(role: str) -> str:
            return cell_of(role) if self.verbatim else without_markup(cell_of(role))[0]

        text, lay, tables = cell_of("text"), "", list[str]()
        if not (self.verbatim or values.get("headings")):
            text, lay, tables = read_abstract(text)
        if text and not self.text and fold_name(located["text"]) == "source" and _is_a_name(text):
            raise UserError(
                f"{place}: {located['text']!r} says where a record is from ({text[:40]!r}), and no "
                f"column is called 'text' or 'abstract'. Name the text's column{_way('text')}."
            )
        filters = (_FILTER + each.column for each in self.where if not each.is_negated)
        summary = text_of("summary") or lay
        document = Document("", text.removesuffix(CUT), summary, place, text_of("title"))
        kinds = {TABLES} if tables else set()
        kinds |= {"a lay summary that it held"} if lay and lay != summary else set()
        document = Omitted(kinds, tables).noted_in(document)
        if text.endswith(CUT):
            document = replace(document, notes=("Its text was cut to fit a spreadsheet's cell.",))
        if (review := values.get("reviewed")) in ("approved", "edited"):
            document = replace(document, review=review)
        if located.keys() & {"edited", "count"}:
            is_lsums = {"writer", "count"} <= located.keys()
            document = Reviewed(
                text_of("draft"),
                text_of("edited") if "edited" in located else None,
                [cell_string(values.get(role)) for role in ("review", *filters)],
                is_named=bool(self.summary),
                is_lsums=is_lsums and located.get("summary") == located.get("draft"),
            ).applied(document, self.version, is_needed="summary" in self.needed)
        if isinstance(headings := values.get("headings"), list):
            return _with_headings(document, headings)
        if isinstance(body := values.get("body"), list):
            with refusing_malformed(place, "paper"):
                sections = [Section("", text), *(Section(**each) for each in body)]
                sections = [
                    Section(normalize(s.heading), normalize(s.text), int(s.level)) for s in sections
                ]
            return replace(document, sections=tuple(sections))
        return document


def _is_a_name(text: str) -> bool:
    """Return whether a cell names a database, a journal or a page, and so is no text."""
    words = len(_PROSE_WORD.findall(text))
    return (
        len(text) < 200 and text.isascii() and words < (1 if text.endswith((".", "?", "!")) else 3)
    )


def _way(role: str) -> str | None:
    """Return how a user names a role's column, if there is a way."""
    if role.startswith(_FILTER):
        return " with --where, or with data.where in a recipe"
    has_flag = role in ("text", "summary", "id")
    return f" with --{role}-column, or with data.{role}_column in a recipe" if has_flag else None


def cell_text(value: str) -> str:
    return "" if _MISSING.fullmatch(text := normalize(value)) else text


def cell_string(cell: object) -> str:
    """Return a cell as a string. Spreadsheets keep the id 12 as 12.0, and a missing one as NaN."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None or cell != cell else str(cell)


def _with_headings(document: Document, headings: list[object]) -> Document:
    if len(headings) != len(lines := document.text.split("\n")):
        return replace(
            document, notes=("Its headings do not match its lines, so it is taken whole.",)
        )
    pairs = zip(map(str, headings), lines, strict=True)
    found = outline(
        "", "", (each for name, line in pairs for each in (Block(name, 1), Block(line)))
    )
    return replace(document, text=found.text, sections=found.sections)
