"""The method by sentence: the model rewrites each sentence that `extract` or its planner chose."""

from collections import deque
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile

from lsum_core.metrics.readability import grades
from lsum_core.summarizers.extract.topics import Item
from lsum_core.summarizers.futures import results, then
from lsum_core.summarizers.generators.base import Generator, Rewrites
from lsum_core.summarizers.layout import laid_out
from lsum_core.summarizers.method import Generating
from lsum_core.summarizers.summary import Draft, PartialSummary
from lsum_core.summarizers.task import Task
from lsum_core.summarizers.verification.paraphrase import fault_of, first_to_pass
from lsum_core.text.window import EncodedSource


@dataclass(frozen=True, kw_only=True)
class Rewritten(Draft):
    """A draft of each sentence's likeliest rewrite, with what verification chooses among."""

    chosen: list[Item]
    priorities: dict[Item, float]  # the planner's, if the model has one
    candidates: dict[Item, list[str]]  # The likeliest is first.


@dataclass(frozen=True)
class _Work:
    """A text whose sentences are with the generator."""

    task: Task
    draft: Future[Draft]
    chosen: list[Item]
    priorities: dict[Item, float]
    requests: dict[Item, Future[Rewrites]]


class BySentence(Generating):
    def __init__(self, generator: Generator) -> None:
        super().__init__(generator)
        self._waiting: deque[tuple[Task, Future[Draft]]] = deque()
        self._started: list[_Work] = []

    def submit(self, task: Task) -> Future[Draft]:
        if task.on_progress:
            task.on_progress(_partial(task))
        self._waiting.append((task, draft := Future[Draft]()))
        return draft

    def step(self) -> bool:
        if self._waiting and not self.generator.backlog:
            self._start(*self._waiting.popleft())
        is_busy = self.generator.step()
        self._started = [work for work in self._started if not self._finish(work)]
        return bool(self._waiting or self._started or is_busy)

    def wants_more(self) -> bool:
        return not (self._waiting or self.generator.backlog)

    def verified(self, task: Task, draft: Draft) -> Draft:
        assert isinstance(draft, Rewritten)
        composer, rewrites = task.composer, dict[Item, str]()
        waiting = {item.statement.span: item for item in draft.candidates}
        # The sentences are verified in the summary's order, so that a stream can show them.
        for span in dict.fromkeys(span for each in draft.origins for span in each.source):
            if item := waiting.pop(span, None):
                task.pause()
                if passed := self.passing(task, composer.simplified(item), draft.candidates[item]):
                    rewrites[item] = passed
                if task.on_progress:
                    pieces = composer.compose(draft.chosen, rewrites)
                    text, _ = laid_out(takewhile(lambda p: not waiting.keys() & p.source, pieces))
                    task.on_progress(_partial(task, text))
        kept = composer.choose(task.words, draft.priorities, draft.chosen, rewrites)
        return draft.of_pieces(composer.compose(kept, rewrites), task.decoding)

    def candidates(self, task: Task, sentence: str) -> Future[list[str]]:
        may_pass = sentence and task.checker.entailment
        asked = self.generator.rewrite(sentence, task.input, task.decoding) if may_pass else None
        return (
            then(asked, lambda found: found.texts) if asked else super().candidates(task, sentence)
        )

    def passing(self, task: Task, sentence: str, candidates: list[str]) -> str | None:
        """Return the likeliest candidate that passes, or else the model's correction of it."""
        if (verifier := task.checker.entailment) is None or self.is_strict(task):
            return first_to_pass(sentence, candidates, verifier)
        reasons = []
        for candidate in candidates:
            if (reason := fault_of(sentence, candidate, verifier)) is None:
                return candidate
            reasons.append(reason)
        if reasons and (asked := self.generator.correct(sentence, candidates[0], reasons[0])):
            [again] = results({0: asked}, task.pause).values()
            return None if fault_of(sentence, again, verifier) else again
        return None

    def _start(self, task: Task, draft: Future[Draft]) -> None:
        """Plan a summary, and give all its sentences to the generator at once."""
        if draft.done():
            return
        try:
            scores, items = self.generator.plan(task.source, task.input), task.composer.items
            priorities = {item: scores[item.place] for item in items if item.place in scores}
            chosen = task.composer.choose(task.words, priorities)
            asked = {item: request for item in chosen if (request := self._request(task, item))}
        except Exception as error:  # One text must not stop the others.
            with suppress(InvalidStateError):
                draft.set_exception(error)
            return
        self._started.append(_Work(task, draft, chosen, priorities, asked))

    def _request(self, task: Task, item: Item) -> Future[Rewrites] | None:
        """Start a sentence's rewrites, or return None if it is to keep `extract`'s wording."""
        composer, decoding = task.composer, task.decoding
        if decoding.repair and not task.checker.entailment:  # Nothing that it wrote could pass.
            return None
        if decoding.grade and grades(composer.worded(item))["flesch_kincaid"] <= decoding.grade:
            return None
        return self.generator.rewrite(composer.simplified(item), task.input, decoding)

    def _finish(self, work: _Work) -> bool:
        """Hand over the draft if all its sentences are written, and return whether it is over."""
        futures = work.requests.values()
        if work.draft.done():  # It was cancelled, so its sentences leave the batch.
            for future in futures:
                future.cancel()
        elif all(future.done() for future in futures):
            with suppress(InvalidStateError):
                try:
                    work.draft.set_result(self._draft(work))
                except Exception as error:
                    work.draft.set_exception(error)
        return work.draft.done()

    def _draft(self, work: _Work) -> Rewritten:
        written = {item: future.result() for item, future in work.requests.items()}
        candidates = {item: rewrites.texts for item, rewrites in written.items()}
        likeliest = {item: texts[0] for item, texts in candidates.items() if texts}
        text, origins = laid_out(work.task.composer.compose(work.chosen, likeliest))
        read = [rewrites.read for rewrites in written.values()]
        return Rewritten(
            text=text,
            window=EncodedSource([token for each in read for token in each], read, []),
            tokens=sum(rewrites.tokens for rewrites in written.values()),
            hit_length_limit=False,
            origins=origins,
            chosen=work.chosen,
            priorities=work.priorities,
            candidates=candidates,
        )


def _partial(task: Task, text: str = "") -> PartialSummary:
    """Return a summary's progress, which this method counts in words."""
    return PartialSummary(task.source.text, [], task.words, len(text.split()), text)
