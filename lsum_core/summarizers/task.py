"""One text to summarise, with all that its method and its repair need."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

from lsum_core.checks.checker import Checker
from lsum_core.checks.source import ParsedSource
from lsum_core.models.settings import DEFAULT_WORDS, DecodingSettings
from lsum_core.summarizers.extract.composer import Composer
from lsum_core.summarizers.layout import Piece
from lsum_core.summarizers.summary import Draft, PartialSummary
from lsum_core.text.window import InputSettings


@dataclass(frozen=True)
class Task:
    source: ParsedSource
    input: InputSettings
    decoding: DecodingSettings
    # A method must call this before `submit` returns, and may call it again as it works.
    on_progress: Callable[[PartialSummary], None] | None = None
    title: str = ""
    checker: Checker = field(default_factory=Checker)
    # Verification calls this between sentences. It raises if the summary is no longer wanted.
    pause: Callable[[], None] = lambda: None

    @cached_property
    def composer(self) -> Composer:
        return Composer(self.source, self.title, self.checker.glossary)

    @property
    def words(self) -> int:
        """The most words of a summary that is made of the source's sentences."""
        return self.decoding.most_words or DEFAULT_WORDS

    def extract(self) -> list[Piece]:
        """Return the summary of `extract`, which every other method falls back to."""
        return self.composer.compose(self.composer.choose(self.words))

    def fallen_back(self, draft: Draft) -> Draft:
        return replace(draft.of_pieces(self.extract(), self.decoding), fell_back=True)
