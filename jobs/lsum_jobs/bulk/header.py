"""The columns of the output: the user's own, from any number of files, and then lsum's."""

from collections.abc import Iterable

from lsum_core.documents.columns import cell_string
from lsum_core.documents.document import Cells
from lsum_core.documents.filters import fold_name
from lsum_core.documents.reviews import EDITED, OWN_PREFIX, REVIEW

FOR_EDITORS = (EDITED, REVIEW)


class Header:
    def __init__(self) -> None:
        self._own: dict[str, str] = {}  # each name as it was first spelt, by its folded form
        self._by_role: dict[str, str] = {}

    @property
    def own(self) -> list[str]:
        return list(self._own.values())

    @property
    def text_column(self) -> str | None:
        return self._by_role.get("text")

    def fitted(self, name: str, cells: Cells) -> dict[str, object]:
        """Return a row under the output's names, with the id `name` unless it has its own.

        All the files' texts share a column, and so do their summaries, or the output could not be
        read back.
        """
        renamed = {}
        for role in ("text", "summary"):
            if (column := cells.columns.get(role)) and fold_name(column) != EDITED:
                shared = self._by_role.setdefault(role, column)
                if shared not in cells.values:
                    renamed[column] = shared
        row: dict[str, object] = {}
        if all(fold_name(column) != "id" for column in cells.values):
            row[self._spelling("id")] = name
        for column, value in cells.values.items():
            spelling = self._spelling(renamed.get(column, column))
            row[self._spelling(f"{column} (2)") if spelling in row else spelling] = value
        if not cell_string(row[self._own["id"]]).strip():
            row[self._own["id"]] = name
        return row

    def _spelling(self, column: str) -> str:
        return self._own.setdefault(fold_name(column), column)

    def added(self, fields: Iterable[str]) -> dict[str, str]:
        """Return the column of each of lsum's fields. One that lsum added before is used again."""

        def column(field: str) -> str:
            is_taken = field in self._own and field not in FOR_EDITORS
            name = OWN_PREFIX + field if is_taken else field
            return self._own.get(name, name)

        return {field: column(field) for field in fields}
