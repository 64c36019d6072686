"""Training pairs from a chat endpoint, on Ray Data. Each text's result is kept as it comes."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from lsum_core.checks.checker import Checker
from lsum_core.checks.settings import CheckSettings
from lsum_core.documents.document import Document
from lsum_core.errors import UserError
from lsum_core.models.choice import ModelChoice
from lsum_core.settings import fingerprint
from lsum_core.storage import Location
from lsum_core.summarizers.kinds import open_summarizing_model
from lsum_core.summarizers.teacher import Lesson, Teacher
from lsum_jobs.cluster.workers import Workers, use_threads

TEXTS_PER_TASK = 8  # Their sentences are all sent at once, and verified while the rest come in.


@dataclass(frozen=True)
class Teaching:
    choice: ModelChoice
    checks: CheckSettings
    out: Location

    @property
    def parts(self) -> Location:
        """The folder with each text's result, from which a later command resumes."""
        return self.out.parent / f"{self.out.name}.parts"

    def require_own_output(self) -> None:
        if self.out.is_folder() or not self.out.name.lower().endswith(".jsonl"):
            raise UserError(f"--out {self.out}: name a file that ends in .jsonl.")
        if self.out.is_file() and not self.parts.is_folder():
            raise UserError(f"{self.out} would be overwritten. Give --out another file.")

    def key(self, text: str) -> str:
        """Fingerprint a text's result. The server's address is no part, since it may move."""
        return fingerprint(self.choice.model, self.choice.prompt, self.checks.entailment, text)

    def kept(self, documents: Sequence[Document]) -> dict[str, Lesson]:
        wanted, found = {self.key(each.text) for each in documents}, {}
        for file in self.parts.children("*.json"):
            if (key := file.name.removesuffix(".json")) in wanted:
                try:
                    lesson = Lesson.model_validate_json(file.read_bytes())
                except ValueError:  # Its write was cut, so the text is sent again.
                    continue
                if not lesson.is_unanswered:
                    found[key] = lesson
        return found

    def run(
        self, texts: Mapping[str, str], workers: Workers, concurrency: int
    ) -> Iterator[tuple[str, Lesson]]:
        """Yield and keep the result of each text, which is given by its key."""
        from lsum_jobs.cluster.actors import on_actors

        items, count = list(texts.items()), math.ceil(len(texts) / TEXTS_PER_TASK)
        count = max(count, min(workers.count, len(items)))
        teacher = _Worker(self.choice, self.checks, workers, max(1, concurrency // workers.count))
        for key, lesson in on_actors(teacher, [items[n::count] for n in range(count)], workers):
            (self.parts / f"{key}.json").write_bytes(lesson.model_dump_json().encode())
            yield key, lesson

    def write(self, documents: Sequence[Document], lessons: Mapping[str, Lesson]) -> int:
        """Write the pairs in the documents' order, each sentence once, and return their count."""
        rows: dict[str, dict[str, str]] = {}
        for document in documents:
            for sentence, rewrite in lessons[self.key(document.text)].pairs:
                label = {"document": document.id, "label": "model-written"}
                row = {"id": fingerprint(sentence), "text": sentence, "summary": rewrite}
                rows.setdefault(sentence, row | label | {"model": self.choice.model})
        lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows.values())
        self.out.write_bytes("".join(lines).encode())
        return len(rows)


@dataclass
class _Worker:
    choice: ModelChoice
    checks: CheckSettings
    workers: Workers
    concurrency: int

    @cached_property
    def _teacher(self) -> Teacher:
        from lsum_core.summarizers.generators.chat import ChatGenerator

        use_threads(self.workers.cpus)
        checker = Checker.load(self.checks, self.workers.device)
        card = open_summarizing_model(self.choice).card
        return Teacher(ChatGenerator(self.choice, self.concurrency), card, checker)

    def __call__(self, texts: Sequence[tuple[str, str]]) -> Iterator[tuple[str, Lesson]]:
        asked = {key: self._teacher.ask(text) for key, text in texts}
        try:
            for key, rewrites in asked.items():
                yield key, self._teacher.lesson(rewrites)
        finally:  # After a failure, no more of its sentences are sent.
            for future in (each for rewrites in asked.values() for each in rewrites.values()):
                future.cancel()
