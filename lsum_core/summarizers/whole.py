"""The papers' method: fit the text to the model's window, and generate the whole summary."""

from concurrent.futures import Future
from dataclasses import replace
from functools import cache

from lsum_core.decoding.beam_search import BeamSearch, Hypothesis, Request
from lsum_core.decoding.engine import Engine
from lsum_core.decoding.processors.length import LengthControl
from lsum_core.decoding.processors.number_guard import NumberGuard
from lsum_core.decoding.processors.repetition import RepetitionPenalty
from lsum_core.summarizers.method import Method, then
from lsum_core.summarizers.summary import Draft, PartialSummary
from lsum_core.summarizers.task import Task
from lsum_core.summarizers.verification.repair import Repair
from lsum_core.text.normalize import normalize
from lsum_core.text.tokenizer import Tokenizer
from lsum_core.text.window import encode_source

PROGRESS_TOKENS = 4  # Progress is reported once in this many tokens.


class WholeDocument(Method):
    def __init__(self, engine: Engine, tokenizer: Tokenizer) -> None:
        self.engine, self.tokenizer = engine, tokenizer
        self.precision: str = engine.network.precision.name
        self.positions = engine.network.architecture.max_position_embeddings

    def submit(self, task: Task) -> Future[Draft]:
        tokenizer, decoding = self.tokenizer, task.decoding.with_guard_beams()
        window = encode_source(task.source, tokenizer, task.input)
        guard = NumberGuard(task.source, tokenizer) if decoding.guard else None
        detokenize = guard.text if guard else tokenizer.decode
        if length := LengthControl.of(task.source.text, decoding, tokenizer):
            decoding = length.with_token_cap(decoding)
        repetition, vocabulary = None, self.engine.network.architecture.vocab_size
        if cost := decoding.repetition_cost:
            repetition = RepetitionPenalty(window.tokens, cost, tokenizer, vocabulary)

        started = PartialSummary(task.source.text, window.unseen, decoding.max_tokens or 0)
        if task.on_progress:
            task.on_progress(started)

        repair = cache(lambda: Repair(task))

        def report(search: BeamSearch) -> None:
            if task.on_progress and search.position % PROGRESS_TOKENS == 0 and not search.is_done:
                text = detokenize(search.agreed())
                words = normalize(text[: max(text.rfind(" "), text.rfind("\n"), 0)])
                shown = repair().passed(words) if decoding.repair else words
                task.on_progress(replace(started, tokens=search.position - 1, text=shown))

        def finish(hypotheses: list[Hypothesis]) -> Draft:
            text = detokenize(tokens := hypotheses[0].tokens)
            limits = length.with_word_cap(decoding, text) if length else decoding
            draft = Draft.cut_to_length(
                text, window, limits, lambda kept: len(tokenizer.encode(kept)), len(tokens)
            )
            return replace(draft, guarded=guard.places(tokens, draft.text)) if guard else draft

        processors = [each for each in (length, repetition, guard) if each]
        conditioning = length.conditioning if length else None
        request = Request(window.tokens, decoding, processors, conditioning, report)
        return then(self.engine.submit(request), finish)

    def step(self) -> bool:
        self.engine.step()
        return bool(self.engine.running or self.engine.waiting)

    def wants_more(self) -> bool:
        return len(self.engine.waiting) < self.engine.most_requests
