"""The method by sentence: the model rewrites each sentence that `extract` or its planner chose."""

from collections import deque
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile

from lsum_core.metrics.readability import grades
from lsum_core.summarizers.extract.topics import Item
from lsum_core.summarizers.futures import results, then
from lsum_core.summarizers.generators.base import Generator, Rewrites
from lsum_core.summarizers.layout import laid_out
from lsum_core.summarizers.method import Generating
from lsum_core.summarizers.summary import Draft, PartialSummary
from lsum_core.summarizers.task import Task
from lsum_core.summarizers.verification.edits import known_words
from lsum_core.summarizers.verification.paraphrase import fault_of, first_to_pass
from lsum_core.text.window import EncodedSource


@dataclass(frozen=True)
class _Work:
    """A text whose sentences are with the generator, or are being verified."""

    task: Task
    chosen: list[Item]
    priorities: dict[Item, float]  # the planner's, if the model has one
    unasked: deque[Item]
    unverified: deque[Item]  # They are in the summary's order, so that a stream can show them.
    requests: dict[Item, Future[Rewrites]] = field(default_factory=dict)
    passed: dict[Item, str] = field(default_factory=dict)

    def report(self) -> None:
        """Show the summary up to the first sentence that may yet change."""
        if self.task.on_progress and self.task.decoding.repair:
            spans = {item.statement.span for item in self.unverified}
            pieces = self.task.composer.compose(self.chosen, self.passed)
            text, _ = laid_out(takewhile(lambda piece: spans.isdisjoint(piece.source), pieces))
            self.task.on_progress(_partial(self.task, text))


@dataclass(frozen=True, kw_only=True)
class Rewritten(Draft):
    """A draft of each sentence's likeliest rewrite, with what verification chooses among."""

    work: _Work


class BySentence(Generating):
    def __init__(self, generator: Generator) -> None:
        super().__init__(generator)
        self._waiting: deque[tuple[Task, Future[Draft]]] = deque()
        self._started: list[tuple[_Work, Future[Draft]]] = []

    def submit(self, task: Task) -> Future[Draft]:
        if task.on_progress:
            task.on_progress(_partial(task))
        self._waiting.append((task, draft := Future[Draft]()))
        return draft

    def step(self) -> bool:
        if self._waiting and not self.generator.backlog:
            self._start(*self._waiting.popleft())
        is_busy = self.generator.step()
        self._started = [each for each in self._started if not self._follow(*each)]
        return bool(self._waiting or self._started or is_busy)

    def wants_more(self) -> bool:
        return not (self._waiting or self.generator.backlog)

    def verified(self, task: Task, draft: Draft) -> Draft:
        assert isinstance(draft, Rewritten)
        composer, work = task.composer, draft.work
        while work.unverified:
            task.pause()
            self._verify_next(work)
        kept = composer.choose(task.words, work.priorities, work.chosen, work.passed)
        return draft.of_pieces(composer.compose(kept, work.passed), task.decoding)

    def candidates(self, task: Task, sentence: str) -> Future[list[str]]:
        may_pass = sentence and task.checker.entailment
        asked = self._rewrite(task, sentence, is_verified=True) if may_pass else None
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
        """Plan a summary, and give its sentences to the generator."""
        if draft.done():
            return
        try:
            scores, items = self.generator.plan(task.source, task.input), task.composer.items
            priorities = {item: scores[item.place] for item in items if item.place in scores}
            chosen = task.composer.choose(task.words, priorities)
            by_span = {item.statement.span: item for item in chosen}
            pieces = task.composer.compose(chosen)
            spans = dict.fromkeys(span for piece in pieces for span in piece.source)
            in_order = deque(by_span[span] for span in spans if span in by_span)
            unasked = deque(dict.fromkeys([*in_order, *chosen]))
            work = _Work(task, chosen, priorities, unasked, in_order)
            # On an idle model, a stream's first sentence comes far sooner if it is written alone.
            self._ask(work, only_first=self._verifies_early(task) and not self._started)
            self._started.append((work, draft))
            work.report()
        except Exception as error:  # One text must not stop the others.
            with suppress(InvalidStateError):
                draft.set_exception(error)

    def _ask(self, work: _Work, *, only_first: bool = False) -> None:
        while work.unasked:
            if request := self._request(work.task, item := work.unasked.popleft()):
                work.requests[item] = request
            elif item in work.unverified:
                work.unverified.remove(item)
            if only_first and item in work.unverified:
                return

    def _verifies_early(self, task: Task) -> bool:
        """Return whether a stream's sentences are verified while later ones are being written.

        Only strict verification is quick enough for the decoder's thread, since the other kind may
        ask the model again.
        """
        return bool(task.on_progress) and task.decoding.repair and self.is_strict(task)

    def _request(self, task: Task, item: Item) -> Future[Rewrites] | None:
        """Start a sentence's rewrites, or return None if it is to keep `extract`'s wording."""
        composer, decoding = task.composer, task.decoding
        if decoding.repair and not task.checker.entailment:  # Nothing that it wrote could pass.
            return None
        if decoding.grade and grades(composer.worded(item))["flesch_kincaid"] <= decoding.grade:
            return None
        return self._rewrite(task, composer.simplified(item), is_verified=decoding.repair)

    def _rewrite(self, task: Task, sentence: str, *, is_verified: bool) -> Future[Rewrites] | None:
        words = known_words(sentence) if is_verified and self.is_strict(task) else None
        return self.generator.rewrite(sentence, task.input, task.decoding, words)

    def _follow(self, work: _Work, draft: Future[Draft]) -> bool:
        """Hand over the draft if all its sentences are written, and return whether it is over."""
        futures, is_early = work.requests.values(), self._verifies_early(work.task)
        upcoming = work.unverified[0] if is_early and work.unverified and not draft.done() else None
        with suppress(InvalidStateError):  # The draft may be cancelled at any moment.
            try:
                if not work.unasked and all(future.done() for future in futures):
                    draft.set_result(self._draft(work))
                elif upcoming and work.requests[upcoming].done():
                    self._verify_next(work)
                    self._ask(work)
            except Exception as error:
                draft.set_exception(error)
        if draft.done():  # If it was cancelled, or failed, its sentences leave the batch.
            for future in futures:
                future.cancel()
        return draft.done()

    def _verify_next(self, work: _Work) -> None:
        item, task = work.unverified.popleft(), work.task
        candidates = work.requests[item].result().texts
        if passed := self.passing(task, task.composer.simplified(item), candidates):
            work.passed[item] = passed
        work.report()

    def _draft(self, work: _Work) -> Rewritten:
        written = {item: future.result() for item, future in work.requests.items()}
        likeliest = {item: each.texts[0] for item, each in written.items() if each.texts}
        text, origins = laid_out(work.task.composer.compose(work.chosen, likeliest))
        read = [rewrites.read for rewrites in written.values()]
        return Rewritten(
            text=text,
            window=EncodedSource([token for each in read for token in each], read, []),
            tokens=sum(rewrites.tokens for rewrites in written.values()),
            hit_length_limit=False,
            origins=origins,
            work=work,
        )


def _partial(task: Task, text: str = "") -> PartialSummary:
    """Return a summary's progress, which this method counts in words."""
    return PartialSummary(task.source.text, [], task.words, len(text.split()), text)
