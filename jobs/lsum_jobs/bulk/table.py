"""The output's rows: each entry of the backlog with its outcome."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from lsum_core.checks.flags import UNTRUTHS
from lsum_core.documents.reviews import EDITED, REVIEW
from lsum_jobs.bulk.backlog import Backlog
from lsum_jobs.bulk.outcome import Outcome, RowFlag

EARLIER_REVIEW = f"earlier {REVIEW}"


@dataclass(frozen=True)
class Table:
    backlog: Backlog
    outcome_of: Callable[[str], Outcome]  # by an entry's key
    writer: str | None  # what wrote the summaries, unless they are the user's
    is_for_editors: bool  # Then lists become lines of text, and editors get columns of their own.

    @cached_property
    def added(self) -> dict[str, str]:
        """The column of each field that lsum adds."""
        fields = [
            *(["summary"] if self.writer else []),
            "flags",
            *([EDITED, REVIEW] if self.is_for_editors else []),
            *("truth flags", "grade", "warnings", "error"),
            *(["model"] if self.writer else []),
        ]
        return self.backlog.header.added(fields)

    @cached_property
    def _earlier_review(self) -> str | None:
        """The user's column of approvals, if the drafts that those were for have been replaced."""
        column = self.backlog.header.added([REVIEW])[REVIEW]
        return column if self.writer and column in self.backlog.header.own else None

    @cached_property
    def columns(self) -> list[str]:
        own = (EARLIER_REVIEW if c == self._earlier_review else c for c in self.backlog.header.own)
        return list(dict.fromkeys([*own, *self.added.values()]))

    def outcomes(self) -> Iterator[tuple[dict[str, object], Outcome]]:
        for entry in self.backlog.entries:
            outcome = Outcome(error=entry.error) if entry.error else self.outcome_of(entry.key)
            if outcome.error and not entry.error:
                outcome.error = f"{entry.place}: {outcome.error}"
            yield entry.cells, outcome

    def rows(self) -> Iterator[dict[str, object]]:
        for cells, outcome in self.outcomes():
            if self._earlier_review:
                cells[EARLIER_REVIEW] = cells.pop(self._earlier_review, None)
            fields = self._fields(outcome)
            cells |= {self.added[name]: fields[name] for name in fields if name in self.added}
            yield {column: cells.get(column) for column in self.columns}

    def _fields(self, outcome: Outcome) -> dict[str, object]:
        flags, warnings = outcome.flags, [*outcome.warnings, *outcome.not_checked]
        fields = outcome.model_dump() | {
            "truth flags": None if flags is None else sum(f.kind in UNTRUTHS for f in flags),
            "warnings": "\n".join(warnings) if self.is_for_editors else warnings,
            "model": None if outcome.error else self.writer,
        }
        if self.is_for_editors:
            fields["flags"] = "\n".join(map(_described, flags or ()))
        return fields


def _described(flag: RowFlag) -> str:
    quoted = f" \u201c{flag.text}\u201d" if flag.text.strip() else ""  # An omission has no text.
    plainer = f" Plainer: {flag.alternative}" if flag.alternative else ""
    evidence = "".join(f"\n    Source: \u201c{sentence}\u201d" for sentence in flag.source)
    return f"{flag.kind.capitalize()}:{quoted} {flag.reason}{plainer}{evidence}"
