"""What the two trained baselines learn from a document."""

from dataclasses import dataclass

from lsum_core.documents.document import Document
from lsum_core.metrics.oracles import best_set
from lsum_core.models.example import Record
from lsum_core.objectives.objective import DocumentObjective
from lsum_core.text.sentences import ParsedText
from lsum_core.text.wordpieces import WordPieces, candidates
from lsum_core.text.words import Words, split_words


@dataclass(frozen=True)
class Extract(DocumentObjective):
    """Labels each sentence in BERT's window by whether the oracle picks it from the whole text."""

    tokenizer: WordPieces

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


@dataclass(frozen=True)
class Point(DocumentObjective):
    """Targets the summary's words. An unknown word points into the source, if it is there."""

    tokenizer: Words
    max_target_tokens: int

    def tokenize(self, document: Document) -> Record:
        source, unknown = self.tokenizer.read(ParsedText(document.text), self.input.max_tokens)
        words = split_words(document.summary)
        most = self.max_target_tokens - self.tokenizer.special_tokens
        return {
            "source": source.tokens,
            "target": self.tokenizer.encode(words[:most], unknown),
            "source_cut": source.truncated,
            "target_cut": len(words) > most,
        }
