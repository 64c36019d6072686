"""BERT's tokens, with each sentence between [CLS] and [SEP] as BertSumExt reads it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import tokenizers

from lsum_core.text.headings import SHORTEST_SENTENCE
from lsum_core.text.sentences import ParsedText
from lsum_core.text.span import Span
from lsum_core.text.tokenizer import backend_of, read_definition
from lsum_core.text.window import EncodedSource


def candidates(parsed: ParsedText) -> list[Span]:
    """Return the sentences that may be picked: not the headings, unless there is nothing else."""
    spans = parsed.spans
    return [
        span for span in spans if len(span.of(parsed.text).split()) >= SHORTEST_SENTENCE
    ] or spans


@dataclass(frozen=True)
class WordPieces:
    definition: str

    @classmethod
    def load(cls, folder: Path) -> Self:
        pieces = cls(read_definition(folder))
        pieces.read(ParsedText("A test."), 8)  # A damaged file must fail here.
        return pieces

    def save(self, folder: Path) -> None:
        (folder / "tokenizer.json").write_text(self.definition, encoding="utf-8")

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.definition,)  # The backend's pickle drops its settings.

    @cached_property
    def _backend(self) -> tokenizers.Tokenizer:
        return backend_of(self.definition)

    @cached_property
    def bos(self) -> int:
        return self._backend.get_vocab()["[CLS]"]

    @cached_property
    def eos(self) -> int:
        return self._backend.get_vocab()["[SEP]"]

    def read(self, parsed: ParsedText, most: int) -> EncodedSource:
        """Encode the text's first candidates in `most` tokens. The last may be cut short."""
        spans = candidates(parsed)
        sentences = [span.of(parsed.text) for span in spans]
        tokens: list[int] = []
        kept, whole = [], 0
        for encoding in self._backend.encode_batch_fast(sentences, add_special_tokens=False):
            if (budget := most - len(tokens) - 2) <= 0:
                break
            kept.append(encoding.ids[:budget])
            whole += len(encoding.ids) <= budget
            tokens += [self.bos, *kept[-1], self.eos]
        return EncodedSource(tokens, kept, spans[whole:])
