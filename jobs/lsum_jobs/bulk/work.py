"""What is done to each document. It is decided on the driver, and loaded wherever it runs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cached_property, partial

from lsum_core.checks.checker import Checker
from lsum_core.checks.flags import CheckResult
from lsum_core.checks.jargon.glossary import Glossary
from lsum_core.checks.settings import CheckSettings
from lsum_core.checks.source import ParsedSource
from lsum_core.checks.totals import counts_of
from lsum_core.documents.document import Document
from lsum_core.documents.selection import checked_text
from lsum_core.errors import Failure, UserError
from lsum_core.models.choice import ModelChoice
from lsum_core.settings import DeviceName, fingerprint
from lsum_core.summarizers.given import repair_draft
from lsum_core.summarizers.summary import Summary
from lsum_core.summarizers.verification.correction import SendBack, keep
from lsum_core.text.window import Selection
from lsum_jobs.bulk.outcome import Outcome
from lsum_jobs.evaluation.setup import ModelSetup, code_version

Worker = Callable[[Iterable[Document]], Iterator[Outcome]]  # It answers each document, in order.

FELL_BACK = "Too much of the draft failed verification, so this is made of the source's sentences."


@dataclass(frozen=True)
class Work(ABC):
    glossary: Glossary
    entailment: str | None
    device: DeviceName
    selection: Selection

    @property
    @abstractmethod
    def writer(self) -> str | None:
        """The name of what writes a summary, or None if the user's own is only checked."""

    @abstractmethod
    def settings(self) -> object:
        """Return all else that decides an outcome."""

    @abstractmethod
    def load(self, device: DeviceName) -> Worker: ...

    def task_size(self, *, gpu: bool) -> int:
        """Return how many documents a worker should be given at a time."""
        return 32

    def key(self, document: Document) -> str:
        """Fingerprint a document's outcome, which holds wherever its row moves."""
        sections = [vars(each) for each in document.sections]
        content = (
            document.text,
            document.summary,
            document.title,
            sections,
            document.notes,
            document.asides,
        )
        return fingerprint(self._fingerprint, content)

    @cached_property
    def _fingerprint(self) -> str:
        terms = sorted(self.glossary.alternatives.items()), sorted(self.glossary.own)
        return fingerprint(code_version(), terms, self.entailment, self.selection, self.settings())

    def checker(self, device: DeviceName) -> Checker:
        loaded = Checker.load(CheckSettings(entailment=self.entailment), device)
        return replace(loaded, glossary=self.glossary)


@dataclass(frozen=True)
class Summarizing(Work):
    choice: ModelChoice
    setup: ModelSetup  # It names no entailment model, since the checker brings that.

    @property
    def writer(self) -> str:
        return self.setup.card.name

    def settings(self) -> object:
        return self.setup.key(None)

    def task_size(self, *, gpu: bool) -> int:
        return self.setup.task_size(gpu=gpu)

    def load(self, device: DeviceName) -> Worker:
        loaded = self.setup.on(device).load_again(self.choice)
        summarizer = replace(loaded, checker=self.checker(device), flags=True)
        return lambda documents: (
            _or_error(partial(_of_summary, future)) for future in summarizer.attempt_all(documents)
        )


@dataclass(frozen=True)
class Checking(Work):
    repair: bool
    corrector: ModelChoice | None  # a chat model that is asked to correct what fails
    concurrency: int

    @property
    def writer(self) -> str | None:
        return (self.corrector.model if self.corrector else "repair") if self.repair else None

    def settings(self) -> object:
        return "check", self.writer

    def source_of(self, document: Document) -> str:
        # A repair would take the title for one more sentence to choose from.
        return checked_text(document, self.selection, with_title=not self.repair)

    def send_back(self) -> SendBack:
        if self.corrector is None:
            return keep
        from lsum_core.summarizers.generators.chat import ChatGenerator  # This imports openai.

        return ChatGenerator(self.corrector, self.concurrency).correct

    def load(self, device: DeviceName) -> Worker:
        checker, send_back = self.checker(device), self.send_back()

        def outcome(document: Document) -> Outcome:
            source = ParsedSource(self.source_of(document))
            if not self.repair:
                return _of_check(
                    checker.check(source, document.summary), source.text, *document.notes
                )
            mended = repair_draft(source, document.title, document.summary, checker, send_back)
            changes = (
                f"{'Replaced' if c.after else 'Dropped'} \u201c{c.before}\u201d {c.reason}"
                if c.before
                else f"Added \u201c{c.after}\u201d {c.reason}"
                for c in mended.changes
            )
            warnings = [FELL_BACK] if mended.fell_back else changes
            return _of_check(
                mended, source.text, *document.notes, *warnings, summary=mended.summary
            )

        return lambda documents: (_or_error(partial(outcome, each)) for each in documents)


def _of_check(checked: CheckResult, source: str, *warnings: str, **others: object) -> Outcome:
    return Outcome.of(checked, source, warnings=warnings, counts=counts_of(checked), **others)


def _of_summary(future: Future[Summary]) -> Outcome:
    warnings = list((summary := future.result()).notes)
    if summary.fell_back:
        warnings.append(FELL_BACK)
    if summary.unselected:
        warnings.append("The model was given only part of the paper.")
    if summary.left_out:
        warnings.append(f"The model had no room for {len(summary.left_out)} source sentence(s).")
    if summary.hit_length_limit:
        warnings.append("The summary was cut at its limit.")
    checked = CheckResult(summary.flags, summary.evidence, summary.grades, summary.not_checked)
    return Outcome.of(checked, summary.source, summary=summary.text, warnings=warnings)


def _or_error(outcome: Callable[[], Outcome]) -> Outcome:
    """Return the outcome, or the error that this one document has caused."""
    try:
        return outcome()
    except UserError as error:
        return Outcome(error=str(error))
    except (Failure, OSError):  # An endpoint or the machine is at fault, for the next ones too.
        raise
    except Exception as error:
        return Outcome(error=f"lsum failed on this document ({error!r:.200}).")
