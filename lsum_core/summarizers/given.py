"""The repair of a draft that lsum did not write."""

from dataclasses import dataclass

from lsum_core.checks.checker import Checker
from lsum_core.checks.flags import CheckResult
from lsum_core.checks.source import ParsedSource
from lsum_core.models.settings import DecodingSettings
from lsum_core.summarizers.layout import Change, Origin
from lsum_core.summarizers.summary import Draft
from lsum_core.summarizers.task import Task
from lsum_core.summarizers.verification.correction import Correction, SendBack, keep
from lsum_core.text.window import EncodedSource, InputSettings


@dataclass(frozen=True, kw_only=True)
class Repaired(CheckResult):
    """A repaired draft. Its flags are those that are left, and point into `summary`."""

    summary: str
    changes: list[Change]
    origins: list[Origin]
    fell_back: bool  # Too much of the draft failed, so this is `extract`'s summary.


def repair_draft(
    source: ParsedSource, title: str, draft: str, checker: Checker, send_back: SendBack = keep
) -> Repaired:
    task = Task(source, InputSettings(), DecodingSettings(), title=title, checker=checker)
    given = Draft(draft, EncodedSource([], [], []), 0, False)
    mended = Correction(task, send_back, is_given=True).repaired(given)
    return Repaired(
        **vars(checker.check(source, mended.text)),
        summary=mended.text,
        changes=mended.changes,
        origins=mended.origins,
        fell_back=mended.fell_back,
    )
