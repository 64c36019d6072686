"""A model behind a chat endpoint."""

from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from typing import TypeVar

from lsum_core.checks.source import ParsedSource
from lsum_core.errors import EndpointFailure
from lsum_core.models.choice import ModelChoice
from lsum_core.models.endpoint import Endpoint, Reply
from lsum_core.models.prompts import DEFAULT_GRADE, correction_prompt
from lsum_core.models.settings import DEFAULT_WORDS, DecodingSettings
from lsum_core.models.untrained import UNKNOWN_WINDOW
from lsum_core.summarizers.futures import then
from lsum_core.summarizers.generators.base import Generator, OnProgress, Rewrites
from lsum_core.summarizers.generators.replies import as_plain_text, as_sentence
from lsum_core.summarizers.summary import Draft, PartialSummary
from lsum_core.text.prompts import filled, inert
from lsum_core.text.window import EncodedSource, InputSettings

T = TypeVar("T")

STEP_SECONDS = 0.05  # A step waits this long for a reply.
SPARE_WORDS = 100  # This many are added to those asked for, before a reply counts as running on.


@dataclass(frozen=True)
class _Open:
    reply: Future[Reply]
    turn: Future[None]  # Finishing it hands the reply over, in the thread that steps.
    report: Callable[[], None]


class ChatGenerator(Generator):
    precision, positions, is_large = "the server's", UNKNOWN_WINDOW, True

    def __init__(self, choice: ModelChoice, concurrency: int) -> None:
        self.endpoint, self._concurrency = Endpoint(choice, concurrency), concurrency
        self._open: set[_Open] = set()

    def draft(
        self,
        source: ParsedSource,
        window: InputSettings,
        decoding: DecodingSettings,
        on_progress: OnProgress | None,
    ) -> Future[Draft]:
        ceiling = decoding.most_words
        words, parts = ceiling or DEFAULT_WORDS, list[str]()
        started = PartialSummary(source.text, [], words)

        def report() -> None:  # Its words stay back, since the reply may yet be cut off.
            if on_progress:
                on_progress(replace(started, tokens=len("".join(parts).split())))

        def finish(reply: Reply) -> Draft:
            if reply.fault and not decoding.repair:
                raise EndpointFailure(f"The reply of {self.endpoint.model} was {reply.fault}.")
            limits = decoding.model_copy(update={"max_words": None if decoding.repair else ceiling})
            unread, text = EncodedSource([], [], []), as_plain_text(reply.text)
            draft = Draft.cut_to_length(text, unread, limits, lambda kept: len(kept.split()))
            return replace(
                draft, notes=[f"The model's reply was {reply.fault}."] * bool(reply.fault)
            )

        report()
        reply = self._ask(source.text, words, window, decoding, parts.append)
        return self._when_stepped(reply, finish, report)

    def rewrite(
        self,
        sentence: str,
        window: InputSettings,
        decoding: DecodingSettings,
        words: Collection[str] | None = None,
    ) -> Future[Rewrites]:
        def finish(reply: Reply) -> Rewrites:
            text = as_sentence(reply.text)
            return Rewrites([text] if text else [], [], len(text.split()))

        reply = self._ask(sentence, len(sentence.split()), window, decoding)
        return self._when_stepped(reply, finish)

    def correct(self, source: str, sentence: str, reason: str) -> Future[str]:
        given = {"text": source, "sentence": sentence, "reason": reason}
        prompt = filled(correction_prompt(), **{key: inert(text) for key, text in given.items()})
        reply = self.endpoint.submit(prompt, len(sentence.split()) + SPARE_WORDS)
        return then(reply, lambda reply: as_sentence(reply.text))

    def step(self) -> bool:
        opened = self._open.copy()
        wait([each.reply for each in opened], STEP_SECONDS, FIRST_COMPLETED)
        for each in opened:
            if each.reply.done():
                self._open.remove(each)
                if each.turn.set_running_or_notify_cancel():
                    each.turn.set_result(None)
            else:
                each.report()
        return bool(self._open)

    @property
    def backlog(self) -> float:
        return max(0, len(self._open) / self._concurrency - 1)

    def _ask(
        self,
        text: str,
        words: int,
        window: InputSettings,
        decoding: DecodingSettings,
        on_text: Callable[[str], None] = lambda _: None,
    ) -> Future[Reply]:
        prompt = window.asking_for(words, decoding.grade or DEFAULT_GRADE).prompt
        assert prompt is not None and decoding.max_tokens is not None
        # No limit is sent unless the user set one: a model's thinking would count towards it.
        limit = decoding.max_tokens if decoding.max_tokens < UNKNOWN_WINDOW - 1 else None
        prompt = filled(prompt, text=inert(text))
        return self.endpoint.submit(prompt, words + SPARE_WORDS, limit, on_text)

    def _when_stepped(
        self,
        reply: Future[Reply],
        finish: Callable[[Reply], T],
        report: Callable[[], None] = lambda: None,
    ) -> Future[T]:
        """Finish in `step`, or verification would run on the thread that reads all the replies."""
        turn: Future[None] = Future()
        turn.add_done_callback(lambda _: reply.cancel())
        result = then(turn, lambda _: finish(reply.result()))
        self._open.add(_Open(reply, turn, report))
        return result
