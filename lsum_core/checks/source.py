"""A source, parsed once for the model's window, the number guard and the checks."""

from functools import cached_property

from lsum_core.checks.evidence.index import SourceIndex
from lsum_core.checks.evidence.sentences import Sentence, sentences
from lsum_core.checks.numbers.judge import SourceNumbers
from lsum_core.text.sentences import ParsedText


class ParsedSource(ParsedText):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.numbers = SourceNumbers(self)

    @cached_property
    def index(self) -> SourceIndex:
        return SourceIndex(self.text)

    def claims(self, summary: str) -> list[Sentence]:
        """Return a summary's sentences, each beside what this source has on it."""
        return sentences(summary, self.index, self.numbers.judge(summary))
