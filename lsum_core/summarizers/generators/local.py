"""A model on this machine, under lsum's beam search and logits processors."""

from collections.abc import Collection
from concurrent.futures import Future
from dataclasses import replace

from lsum_core.checks.source import ParsedSource
from lsum_core.decoding.beam_search import BeamSearch, Hypothesis, Request
from lsum_core.decoding.processors.length import LengthControl
from lsum_core.decoding.processors.number_guard import NumberGuard
from lsum_core.decoding.processors.repetition import RepetitionPenalty
from lsum_core.decoding.scheduler import Scheduler
from lsum_core.models.prompts import DEFAULT_GRADE
from lsum_core.models.settings import DEFAULT_WORDS, DecodingSettings
from lsum_core.summarizers.futures import then
from lsum_core.summarizers.generators.base import Generator, OnProgress, Rewrites
from lsum_core.summarizers.generators.replies import as_plain_text, as_sentence
from lsum_core.summarizers.summary import Draft, PartialSummary
from lsum_core.text.normalize import normalize
from lsum_core.text.tokenizer import Tokenizer
from lsum_core.text.window import InputSettings, encode_source

PROGRESS_TOKENS = 4  # Progress is reported once in this many tokens.
LONGEST_SENTENCE = 160  # tokens; a longer one is seldom rewritten whole, and keeps its wording
GROWTH, SPARE_TOKENS = 1.5, 12  # A rewrite may have this share of its sentence's tokens, and more.


class LocalGenerator(Generator):
    def __init__(
        self,
        engine: Scheduler,
        tokenizer: Tokenizer,
        positions: int | None = None,
        *,
        is_large: bool = False,
    ) -> None:
        self.engine, self.tokenizer, self.is_large = engine, tokenizer, is_large
        self.precision = engine.precision
        self.positions = positions or engine.architecture.max_position_embeddings

    def draft(
        self,
        source: ParsedSource,
        window: InputSettings,
        decoding: DecodingSettings,
        on_progress: OnProgress | None,
    ) -> Future[Draft]:
        tokenizer, decoding = self.tokenizer, decoding.with_guard_beams()
        if length := LengthControl.of(source.text, decoding, tokenizer):
            decoding = length.with_token_cap(decoding)
        words = length.words if length else decoding.max_words or DEFAULT_WORDS
        window = window.asking_for(words, decoding.grade or DEFAULT_GRADE)
        read = encode_source(source, tokenizer, window)
        guard = NumberGuard(source, tokenizer) if decoding.guard else None
        detokenize = guard.text if guard else tokenizer.decode
        repetition = None
        if cost := decoding.repetition_cost:
            vocabulary = self.engine.architecture.vocab_size
            repetition = RepetitionPenalty(read.tokens, cost, tokenizer, vocabulary)

        started = PartialSummary(source.text, read.unseen, decoding.max_tokens or 0)
        if on_progress:
            on_progress(started)

        def report(search: BeamSearch) -> None:
            if on_progress and search.position % PROGRESS_TOKENS == 0 and not search.is_done:
                text = detokenize(search.agreed())
                settled = normalize(text[: max(text.rfind(" "), text.rfind("\n"), 0)])
                on_progress(replace(started, tokens=search.texts.shape[1], text=settled))

        def finish(hypotheses: list[Hypothesis]) -> Draft:
            text = detokenize(tokens := hypotheses[0].tokens)
            if window.prompt and decoding.repair:
                text = as_plain_text(text)
            limits = length.with_word_cap(decoding, text) if length else decoding
            draft = Draft.cut_to_length(
                text, read, limits, lambda kept: len(tokenizer.encode(kept)), len(tokens)
            )
            if guard:
                draft = replace(draft, guarded=guard.places(tokens, draft.text))
            return draft.without_repeats() if decoding.unique_sentences else draft

        processors = [each for each in (length, repetition, guard) if each]
        conditioning = length.conditioning if length else None
        request = Request(read.tokens, decoding, processors, conditioning, report)
        return then(self.engine.submit(request), finish)

    def rewrite(
        self,
        sentence: str,
        window: InputSettings,
        decoding: DecodingSettings,
        words: Collection[str] | None = None,
    ) -> Future[Rewrites] | None:
        tokenizer = self.tokenizer
        window = window.asking_for(len(sentence.split()), decoding.grade or DEFAULT_GRADE)
        own, read = len(tokenizer.as_source(sentence)), tokenizer.as_source(sentence, window.prompt)
        if own > LONGEST_SENTENCE or len(read) > window.max_tokens:
            return None
        most = min(round(GROWTH * own) + SPARE_TOKENS, decoding.max_tokens or 1)

        def finish(hypotheses: list[Hypothesis]) -> Rewrites:
            texts = (as_sentence(tokenizer.decode(each.tokens)) for each in hypotheses)
            return Rewrites(list(dict.fromkeys(filter(None, texts))), read, len(hypotheses[0][0]))

        limits = decoding.model_copy(update={"min_tokens": 0, "max_tokens": most})
        shortlist = None if words is None else tokenizer.spellings(words)
        return then(self.engine.submit(Request(read, limits, shortlist=shortlist)), finish)

    def plan(self, source: ParsedSource, window: InputSettings) -> dict[int, float]:
        if not window.sentence_markers:
            return {}
        read = encode_source(source, self.tokenizer, window)
        scored = zip(read.seen(source), self.engine.plan(read.tokens), strict=False)
        return {span.start: score for span, score in scored}

    def step(self) -> bool:
        self.engine.step()
        return bool(self.engine.running or self.engine.waiting)

    @property
    def backlog(self) -> float:
        return len(self.engine.waiting) / self.engine.most_requests
