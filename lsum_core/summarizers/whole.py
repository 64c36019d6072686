"""The papers' method: fit the text to the model's window, and generate the whole summary."""

from concurrent.futures import Future
from dataclasses import replace
from functools import cache

from lsum_core.summarizers.method import Generating
from lsum_core.summarizers.summary import Draft, PartialSummary
from lsum_core.summarizers.task import Task
from lsum_core.summarizers.verification.correction import Correction, keeps_the_sources_words
from lsum_core.summarizers.verification.repair import Repair


class WholeDocument(Generating):
    def submit(self, task: Task) -> Future[Draft]:
        repair, on_progress = cache(lambda: Repair(task)), task.on_progress

        def report(raw: PartialSummary) -> None:
            assert on_progress is not None
            shown = raw.text
            if task.decoding.repair and shown:
                # The check's verdict on a large model's sentence depends on the rest of its draft.
                shown = repair().passed(shown) if self.is_strict(task) else ""
            on_progress(replace(raw, text=shown))

        return self.generator.draft(task.source, task.input, task.decoding, on_progress and report)

    def step(self) -> bool:
        return self.generator.step()

    def wants_more(self) -> bool:
        return self.generator.backlog < 1

    def verified(self, task: Task, draft: Draft) -> Draft:
        if not self.is_strict(task):
            draft = Correction(task, self.generator.correct).repaired(draft)
            # A draft in the source's words loses little plainness to strict verification.
            is_close = task.decoding.strict is None and keeps_the_sources_words(draft.text, task)
            if draft.fell_back or not is_close:
                return draft
        return Repair(task).repaired(replace(draft, changes=[]))
