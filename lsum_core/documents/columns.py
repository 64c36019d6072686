"""Which column of a table holds the text, the summary and the id."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from lsum_core.documents.document import Document
from lsum_core.errors import UserError
from lsum_core.text.normalize import normalize

# `source` and `target` often mean something else (a journal, an audience), so they come second.
USUAL_NAMES = {
    "text": (("text", "abstract", "article"), ("source",)),
    "summary": (("summary", "pls", "highlights"), ("target",)),
    "id": (("id",),),
}


def fold(name: str) -> str:
    return " ".join(name.split()).casefold()


@dataclass(frozen=True)
class Columns:
    """What a caller needs of a table, and the names that the user gave for it."""

    needed: tuple[str, ...] = ("text",)
    text: str | None = None
    summary: str | None = None

    def _names(self, role: str) -> tuple[tuple[str, ...], ...]:
        given = {"text": self.text, "summary": self.summary}.get(role)
        return ((fold(given),),) if given else USUAL_NAMES[role]

    def _matches(self, role: str, header: list[str]) -> list[str]:
        found = ([name for name in header if fold(name) in tier] for tier in self._names(role))
        return next(filter(None, found), [])

    def count_in(self, header: list[str]) -> int:
        """How many of the needed columns this row names."""
        return sum(bool(self._matches(role, header)) for role in self.needed)

    def locate(self, header: Iterable[str], place: str) -> dict[str, str]:
        """Each needed role's column, and the id's if there is one."""
        header = list(header)
        located = {}
        for role in dict.fromkeys((*self.needed, "id")):
            matches = self._matches(role, header)
            remedy = f" with --{role}-column, or with data.{role}_column in a recipe"
            if len(matches) > 1:
                raise UserError(
                    f"{place}: the {role} could be in {' or '.join(map(repr, matches))}. "
                    + ("Rename one." if role == "id" else f"Rename one, or choose{remedy}.")
                )
            if matches:
                located[role] = matches[0]
            elif role in self.needed:
                wanted = " or ".join(repr(name) for tier in self._names(role) for name in tier)
                present = ", ".join(repr(name[:40]) for name in header[:12]) or "no columns"
                raise UserError(
                    f"{place}: no column is called {wanted}; it has {present}. "
                    + ("Add one." if role == "id" else f"Rename one, or name it{remedy}.")
                )
        return located


def to_document(
    row: Mapping[str, object], located: Mapping[str, str], default_id: str, place: str
) -> Document:
    def text_of(role: str) -> str:
        value = row.get(located[role]) if role in located else None
        if not isinstance(value, str | None):
            raise UserError(
                f"{place}: {located[role]!r} must be text, but it is {repr(value)[:40]}."
            )
        return normalize(value or "")

    given = row.get(located["id"]) if "id" in located else None
    name = "" if given is None else normalize(str(given))
    return Document(name or default_id, text_of("text"), text_of("summary"), place)
