"""What the two trained baselines learn from a document."""

from dataclasses import dataclass

import numpy as np

from lsum_core.documents.document import Document
from lsum_core.metrics.oracles import best_set
from lsum_core.models.example import Example, Record
from lsum_core.text.sentences import ParsedText
from lsum_core.text.window import InputSettings
from lsum_core.text.wordpieces import WordPieces, candidates
from lsum_core.text.words import Words, split_words


@dataclass(frozen=True)
class Extract:
    """Labels each sentence in BERT's window by whether the oracle picks it from the whole text."""

    tokenizer: WordPieces
    input: InputSettings

    def tokenize(self, document: Document) -> Record:
        parsed = ParsedText(document.text)
        source = self.tokenizer.read(parsed, self.input.max_tokens)
        sentences = [span.of(document.text) for span in candidates(parsed)]
        chosen = set(best_set(sentences, document.summary))
        return {
            "source": source.tokens,
            "target": [],
            "labels": [int(number in chosen) for number in range(len(source.sentences))],
            "source_cut": source.truncated,
            "target_cut": False,
        }

    def example(self, record: Record, rng: np.random.Generator) -> Example:
        return Example(record["source"], [], record["labels"])


@dataclass(frozen=True)
class Point:
    """Targets the summary's words. An unknown word points into the source, if it is there."""

    tokenizer: Words
    input: InputSettings
    max_target_tokens: int

    def tokenize(self, document: Document) -> Record:
        source, unknown = self.tokenizer.read(ParsedText(document.text), self.input.max_tokens)
        words = split_words(document.summary)
        return {
            "source": source.tokens,
            "target": self.tokenizer.encode(words[: self.max_target_tokens - 2], unknown),
            "source_cut": source.truncated,
            "target_cut": len(words) + 2 > self.max_target_tokens,
        }

    def example(self, record: Record, rng: np.random.Generator) -> Example:
        return Example(record["source"], record["target"])
