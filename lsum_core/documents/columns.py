"""Which column of a table holds the text, the summary and the id."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from lsum_core.documents.document import Document, Section
from lsum_core.documents.outline import Block, outline
from lsum_core.documents.prose import unwrapped
from lsum_core.documents.streams import refusing_malformed
from lsum_core.errors import UserError
from lsum_core.text.normalize import normalize

# `source` and `target` often mean something else (a journal, an audience), so they come second.
USUAL_NAMES = {
    "text": (("text", "abstract", "article"), ("source",)),
    "summary": (
        ("summary", "pls", "highlights"),
        ("digest", "lay summary", "plain language summary"),
        ("target",),
    ),
    "id": (("id",),),
    "pmid": (("pmid", "pubmedid", "pubmed id"),),
    "doi": (("doi",),),
    "title": (("title",),),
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
# Spreadsheets, R, pandas and Scopus write these for an empty cell.
_MISSING = re.compile(r"#(N/A|REF!|VALUE!|NAME\?)|N/?A|n/a|NaN|nan|NULL|\[No abstract available\]")


def fold_name(name: str) -> str:
    return " ".join(name.replace("_", " ").split()).casefold()


@dataclass(frozen=True)
class Columns:
    """What a caller needs of a table, and the names that the user gave for it."""

    needed: tuple[str, ...] = ("text",)
    text: str | None = None
    summary: str | None = None

    def _names(self, role: str) -> tuple[tuple[str, ...], ...]:
        given = {"text": self.text, "summary": self.summary}.get(role)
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
        """Return each role's column. An optional role is left out unless just one column fits."""
        header = list(header)
        located = {}
        for role in dict.fromkeys((*self.needed, *USUAL_NAMES)):
            matches = self._matches(role, header)
            needed = role in self.needed
            remedy = f" with --{role}-column, or with data.{role}_column in a recipe"
            has_flag = role in ("text", "summary")
            if len(matches) == 1:
                located[role] = matches[0]
            elif matches and (needed or role == "id"):
                raise UserError(
                    f"{place}: the {role} could be in {' or '.join(map(repr, matches))}. "
                    + (f"Rename one, or choose{remedy}." if has_flag else "Rename one.")
                )
            elif needed:
                wanted = " or ".join(repr(name) for tier in self._names(role) for name in tier)
                present = ", ".join(repr(name[:40]) for name in header[:12]) or "no columns"
                raise UserError(
                    f"{place}: no column is called {wanted}; it has {present}. "
                    + (f"Rename one, or name it{remedy}." if has_flag else "Add one.")
                )
        return located

    def to_document(
        self, row: Mapping[str, object], located: Mapping[str, str], default_id: str, place: str
    ) -> Document:
        values = {role: row.get(name) for role, name in located.items()}

        def text_of(role: str) -> str:
            value = values.get(role)
            if not isinstance(value, str) and cell_string(value) and role in self.needed:
                raise UserError(
                    f"{place}: {located[role]!r} must be text, but it is {repr(value)[:40]}."
                )
            text = cell_text(value) if isinstance(value, str) else ""
            # A list of headings has one for each line, so those lines are no wrapping.
            return text if values.get("headings") else "\n".join(unwrapped(text.split("\n")))

        ids = (cell_string(values[role]) for role in ("id", "pmid", "doi") if role in values)
        given = tuple(each for each in map(cell_text, ids) if each not in ("", "None", "-"))
        name, text = given[0] if given else default_id, text_of("text")
        document = Document(name, text, text_of("summary"), place, text_of("title"), (), given)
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
