"""The method by sentence: the model rewrites each sentence that `extract` or its planner chose."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile

from lsum_core.decoding.beam_search import Hypothesis, Request
from lsum_core.decoding.engine import Engine
from lsum_core.metrics.readability import grades
from lsum_core.summarizers.extract.topics import Item
from lsum_core.summarizers.layout import laid_out
from lsum_core.summarizers.method import Method
from lsum_core.summarizers.summary import Draft, PartialSummary
from lsum_core.summarizers.task import Task
from lsum_core.summarizers.verification.paraphrase import first_to_pass
from lsum_core.text.normalize import normalize
from lsum_core.text.tokenizer import Tokenizer
from lsum_core.text.window import EncodedSource, encode_source

LONGEST_SENTENCE = 160  # tokens; a longer one is seldom rewritten whole, and keeps its wording
GROWTH, SPARE_TOKENS = 1.5, 12  # A rewrite may have this share of its sentence's tokens, and more.


@dataclass(frozen=True, kw_only=True)
class Rewritten(Draft):
    """A draft of each sentence's likeliest rewrite, with what verification chooses among."""

    chosen: list[Item]
    priorities: dict[Item, float]  # the planner's, if the model has one
    candidates: dict[Item, list[str]]  # The likeliest is first.


@dataclass(frozen=True)
class _Work:
    """A text whose sentences are in the engine."""

    task: Task
    draft: Future[Draft]
    chosen: list[Item]
    priorities: dict[Item, float]
    requests: dict[Item, tuple[Request, Future[list[Hypothesis]]]]


class BySentence(Method):
    def __init__(self, engine: Engine, tokenizer: Tokenizer) -> None:
        self.engine, self.tokenizer = engine, tokenizer
        self.precision = engine.network.precision.name
        self.positions = engine.network.architecture.max_position_embeddings
        self._waiting: deque[tuple[Task, Future[Draft]]] = deque()
        self._started: list[_Work] = []

    def submit(self, task: Task) -> Future[Draft]:
        if task.on_progress:
            task.on_progress(_partial(task))
        self._waiting.append((task, draft := Future[Draft]()))
        return draft

    def step(self) -> bool:
        if self._waiting and not self.engine.waiting:
            self._start(*self._waiting.popleft())
        self.engine.step()
        self._started = [work for work in self._started if not self._finish(work)]
        return bool(self._waiting or self._started or self.engine.running or self.engine.waiting)

    def wants_more(self) -> bool:
        return not (self._waiting or self.engine.waiting)

    def verified(self, task: Task, draft: Draft) -> Draft:
        assert isinstance(draft, Rewritten)
        composer, rewrites = task.composer, dict[Item, str]()
        waiting = {item.statement.span: item for item in draft.candidates}
        # The sentences are verified in the summary's order, so that a stream can show them.
        for span in dict.fromkeys(span for each in draft.origins for span in each.source):
            if item := waiting.pop(span, None):
                task.pause()
                sentence, verifier = composer.simplified(item), task.checker.entailment
                if passed := first_to_pass(sentence, draft.candidates[item], verifier):
                    rewrites[item] = passed
                if task.on_progress:
                    pieces = composer.compose(draft.chosen, rewrites)
                    text, _ = laid_out(takewhile(lambda p: not waiting.keys() & p.source, pieces))
                    task.on_progress(_partial(task, text))
        kept = composer.choose(task.words, draft.priorities, draft.chosen, rewrites)
        return draft.of_pieces(composer.compose(kept, rewrites), task.decoding)

    def _start(self, task: Task, draft: Future[Draft]) -> None:
        """Plan a summary, and give all its sentences to the engine at once."""
        if draft.done():
            return
        try:
            priorities = self._priorities(task)
            chosen = task.composer.choose(task.words, priorities)
            asked = {item: request for item in chosen if (request := self._request(task, item))}
        except Exception as error:  # One text must not stop the others.
            with suppress(InvalidStateError):
                draft.set_exception(error)
            return
        requests = {item: (each, self.engine.submit(each)) for item, each in asked.items()}
        self._started.append(_Work(task, draft, chosen, priorities, requests))

    def _priorities(self, task: Task) -> dict[Item, float]:
        """Return the planner's score of each sentence in its window."""
        if not task.input.sentence_markers or self.engine.network.head is None:
            return {}
        window = encode_source(task.source, self.tokenizer, task.input)
        scored = zip(
            window.seen(task.source), self.engine.network.plan(window.tokens), strict=False
        )
        by_start = {span.start: score for span, score in scored}
        return {
            item: by_start[item.place] for item in task.composer.items if item.place in by_start
        }

    def _request(self, task: Task, item: Item) -> Request | None:
        """Return the request for a sentence, or None if it is to keep `extract`'s wording."""
        tokenizer, decoding = self.tokenizer, task.decoding
        if decoding.repair and not task.checker.entailment:  # Nothing that it wrote could pass.
            return None
        sentence = task.composer.simplified(item)
        tokens = [*tokenizer.opening, *tokenizer.encode(sentence), tokenizer.eos]
        if len(tokens) > min(LONGEST_SENTENCE, task.input.max_tokens):
            return None
        if (
            decoding.grade
            and grades(task.composer.worded(item))["flesch_kincaid"] <= decoding.grade
        ):
            return None
        most = min(round(GROWTH * len(tokens)) + SPARE_TOKENS, decoding.max_tokens or 1)
        return Request(tokens, decoding.model_copy(update={"min_tokens": 0, "max_tokens": most}))

    def _finish(self, work: _Work) -> bool:
        """Hand over the draft if all its sentences are written, and return whether it is over."""
        futures = [future for _, future in work.requests.values()]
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
        written = {item: future.result() for item, (_, future) in work.requests.items()}
        candidates = {item: self._texts(hypotheses) for item, hypotheses in written.items()}
        likeliest = {item: texts[0] for item, texts in candidates.items() if texts}
        text, origins = laid_out(work.task.composer.compose(work.chosen, likeliest))
        read = [list(request.source) for request, _ in work.requests.values()]
        return Rewritten(
            text=text,
            window=EncodedSource([token for each in read for token in each], read, []),
            tokens=sum(len(hypotheses[0].tokens) for hypotheses in written.values()),
            hit_length_limit=False,
            origins=origins,
            chosen=work.chosen,
            priorities=work.priorities,
            candidates=candidates,
        )

    def _texts(self, hypotheses: Sequence[Hypothesis]) -> list[str]:
        texts = (" ".join(normalize(self.tokenizer.decode(h.tokens)).split()) for h in hypotheses)
        return list(dict.fromkeys(filter(None, texts)))


def _partial(task: Task, text: str = "") -> PartialSummary:
    """Return a summary's progress, which this method counts in words."""
    return PartialSummary(task.source.text, [], task.words, len(text.split()), text)
