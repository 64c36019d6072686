"""Texts to summaries: the one path for validation, the commands and the endpoint."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Self

from lsum_core.decoding.beam_search import BeamSearch, Request
from lsum_core.decoding.engine import Engine
from lsum_core.decoding.processors.length import LengthControl
from lsum_core.decoding.processors.number_guard import FEWEST_BEAMS, NumberGuard
from lsum_core.decoding.processors.repetition import RepetitionPenalty
from lsum_core.devices import best_device
from lsum_core.errors import UserError
from lsum_core.models.bart.checkpoint import CONTROLS, CONTROLS_FILE, Checkpoint
from lsum_core.models.folder import ModelFolder
from lsum_core.models.settings import DecodingSettings, EngineSettings
from lsum_core.summarizers.summary import Summary, readable
from lsum_core.text.normalize import normalize
from lsum_core.text.sentences import ParsedText
from lsum_core.text.tokenizer import Tokenizer
from lsum_core.text.window import InputSettings, Source, encode_source

PROGRESS_TOKENS = 4


@dataclass(frozen=True)
class Reading:
    """A text, made ready for one search."""

    text: str  # normalised
    source: Source
    decoding: DecodingSettings
    guard: NumberGuard | None
    brief: LengthControl | None
    wording: RepetitionPenalty | None
    spell: Callable[[Sequence[int]], str]  # the summary's tokens


@dataclass(frozen=True)
class Progress:
    tokens: int  # written so far
    text: str  # the whole words on which all beams agree


@dataclass(frozen=True)
class Draft:
    """A summary that the engine has been asked for."""

    reading: Reading
    tokens: Future[list[int]]


@dataclass(frozen=True)
class Summarizer:
    engine: Engine
    tokenizer: Tokenizer
    input: InputSettings
    decoding: DecodingSettings

    @classmethod
    def load(cls, folder: ModelFolder, settings: EngineSettings | None = None) -> Self:
        settings = settings or EngineSettings()
        checkpoint = Checkpoint.of_folder(folder.path, folder.config)
        if folder.card.controls and CONTROLS not in checkpoint.readers:
            raise UserError(f"{folder.name} lacks {CONTROLS_FILE}. Copy the whole folder again.")
        engine = Engine.load(checkpoint, settings, best_device(settings.device))
        return cls(engine, folder.tokenizer, folder.card.input, folder.card.decoding)

    @property
    def precision(self) -> str:
        return self.engine.network.precision.name

    def summarize(
        self, texts: Iterable[str], decoding: DecodingSettings | None = None
    ) -> Iterator[Summary]:
        """In the texts' order, with the engine stepped by the calling thread."""
        engine, unread = self.engine, iter(texts)
        drafts: deque[Draft] = deque()
        try:
            while True:
                while len(engine.waiting) < engine.most_requests:
                    if (text := next(unread, None)) is None:
                        break
                    drafts.append(self.submit(self.read(text, decoding or self.decoding)))
                if not drafts:
                    return
                engine.step()
                while drafts and drafts[0].tokens.done():
                    yield self.finish(drafts.popleft())
        finally:
            for draft in drafts:
                draft.tokens.cancel()

    def read(self, text: str, decoding: DecodingSettings) -> Reading:
        text, guard = readable(text), None
        if decoding.guard:
            guard = NumberGuard(text, self.tokenizer)
            decoding = decoding.model_copy(update={"beams": max(decoding.beams, FEWEST_BEAMS)})
        if brief := LengthControl.of(text, decoding, self.tokenizer):
            decoding = brief.with_token_cap(decoding)
        source = encode_source(ParsedText(text), self.tokenizer, self.input)
        wording, vocabulary = None, self.engine.network.architecture.vocab_size
        if decoding.repetition_cost:
            wording = RepetitionPenalty(
                source.tokens, decoding.repetition_cost, self.tokenizer, vocabulary
            )
        spell = guard.text if guard else self.tokenizer.decode
        return Reading(text, source, decoding, guard, brief, wording, spell)

    def submit(
        self, reading: Reading, on_progress: Callable[[Progress], None] | None = None
    ) -> Draft:
        """`on_progress` is called by the engine's thread, every few tokens."""

        def watch(search: BeamSearch) -> None:
            if on_progress and search.position % PROGRESS_TOKENS == 0 and not search.is_done:
                words = reading.spell(search.agreed())
                whole = words[: max(words.rfind(" "), words.rfind("\n"), 0)]
                on_progress(Progress(search.position - 1, normalize(whole)))

        request = Request(
            reading.source.tokens,
            reading.decoding,
            reading.guard,
            watch,
            reading.brief,
            reading.wording,
        )
        return Draft(reading, self.engine.submit(request))

    def finish(self, draft: Draft) -> Summary:
        reading, tokens = draft.reading, draft.tokens.result()
        words, decoding = reading.spell(tokens), reading.decoding
        summary = Summary.of(
            words,
            reading.text,
            reading.source,
            reading.brief.with_word_cap(decoding, words) if reading.brief else decoding,
            lambda kept: len(self.tokenizer.encode(kept)),
            len(tokens),
        )
        guarded = reading.guard.places(tokens, summary.summary) if reading.guard else []
        return replace(summary, guarded=guarded)
