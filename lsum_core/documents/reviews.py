"""A sheet for editors: its columns, and which of a row's summaries counts."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from lsum_core.documents.document import Document
from lsum_core.documents.filters import fold_name

EDITED, REVIEW = "edited summary", "review status"  # These are for the editors to fill in.
APPROVED = "Approved"
OWN_PREFIX = "lsum "  # It marks a column of lsum's whose plain name the user's table has taken.
CUT = " [The rest does not fit into a cell.]"

UNREVIEWED, REJECTED = "neither edited nor approved", "rejected"
TAKEN_AS_APPROVED = "The summary is a draft that no editor changed, and is taken as approved."
UNREAD = "The summary is lsum's own draft, and no column shows that anyone has reviewed it."
_REJECTS = re.compile(r"reject(ed)?|no|not approved|declined|delete|drop|do not use")

# This summary is wanted: only one that was edited or approved, the editor's or else the draft, or
# always the draft.
Version = Literal["reviewed", "latest", "draft"]


@dataclass(frozen=True)
class Reviewed:
    """A row's cells that bear on its summary."""

    draft: str
    edit: str | None  # None is for a table with no such column.
    statuses: Iterable[str]  # that of the review, and those that the user chose rows by
    is_named: bool  # The user named the column that the document's own summary is from.
    is_lsums: bool  # That summary is a draft of lsum's.

    def applied(self, document: Document, version: Version, *, is_needed: bool) -> Document:
        statuses = list(map(fold_name, self.statuses))
        if version == "draft":
            return replace(document, summary=document.summary if self.is_named else self.draft)
        if version == "latest":
            own = document.summary if self.is_named or self.edit is None else self.draft
            return replace(document, summary=self.edit or own)
        if is_needed and self.edit is not None and any(map(_REJECTS.fullmatch, statuses[:1])):
            return replace(document, excluded=REJECTED)
        if self.edit:
            return replace(document, summary=self.edit, review="edited")
        if fold_name(APPROVED) in statuses and (self.edit is not None or self.is_lsums):
            approved = replace(document, summary=self.draft or document.summary, review="approved")
            return _noted(approved, TAKEN_AS_APPROVED) if is_needed else approved
        if self.edit is not None and not (self.is_named and document.summary):
            return replace(document, excluded=UNREVIEWED if is_needed else "")
        return _noted(document, UNREAD) if self.is_lsums and is_needed else document


def _noted(document: Document, note: str) -> Document:
    return replace(document, notes=(*document.notes, note))
