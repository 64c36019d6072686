"""What a document's row gains."""

from typing import Self, get_args

from pydantic import BaseModel

from lsum_core.checks.flags import CheckResult, Kind


class RowFlag(BaseModel):
    """A flag that stands alone, since it quotes its evidence. Its span is of the summary."""

    kind: str
    text: str
    start: int
    end: int
    reason: str
    alternative: str | None
    source: list[str]


class Outcome(BaseModel):
    summary: str | None = None  # only where lsum wrote it
    flags: list[RowFlag] | None = None  # the gravest first
    grade: float | None = None
    warnings: list[str] = []
    not_checked: list[str] = []
    counts: dict[str, int] = {}  # its part in the totals of `lsum check`
    error: str | None = None

    @classmethod
    def of(cls, checked: CheckResult, source: str, **others: object) -> Self:
        flags = [
            vars(flag) | {"source": [span.of(source) for span in flag.source]}
            for flag in sorted(checked.flags, key=lambda flag: get_args(Kind).index(flag.kind))
        ]
        grade = checked.grades.summary.get("flesch_kincaid")
        found = {"flags": flags, "grade": grade, "not_checked": checked.not_checked}
        return cls.model_validate(found | others)
