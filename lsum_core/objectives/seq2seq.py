"""The objectives on whole texts: summarising one, restoring a noised one, and continuing one."""

from dataclasses import dataclass
from itertools import accumulate, chain, pairwise

import numpy as np

from lsum_core.documents.document import Document
from lsum_core.metrics.readability import grades
from lsum_core.models.example import Example, Record
from lsum_core.models.prompts import DEFAULT_GRADE
from lsum_core.objectives.denoise import NoiseSettings, add_noise
from lsum_core.objectives.labels import oracle_labels
from lsum_core.objectives.objective import DocumentObjective
from lsum_core.objectives.passages import passages, target_conditioning
from lsum_core.text.prompted import ChatTokenizer
from lsum_core.text.sentences import ParsedText
from lsum_core.text.tokenizer import Tokenizer
from lsum_core.text.window import InputSettings, encode_source

# These examples get no conditioning, so that the weights also write well in plain transformers.
UNCONTROLLED_SHARE = 0.1


@dataclass(frozen=True)
class Summarize(DocumentObjective):
    tokenizer: Tokenizer
    max_target_tokens: int
    controls: bool = False

    def tokenize(self, document: Document) -> Record:
        settings = self.input
        if self.controls and settings.prompt:  # The prompt asks for what the target is.
            grade = grades(document.summary).get("flesch_kincaid", DEFAULT_GRADE)
            settings = settings.asking_for(len(document.summary.split()), grade)
        source = encode_source(ParsedText(document.text), self.tokenizer, settings)
        target = self.tokenizer.encode(document.summary)
        labels = []
        if self.input.sentence_markers:
            seen = [self.tokenizer.decode(sentence) for sentence in source.sentences]
            labels = oracle_labels(seen, document.summary)
        record = {
            "source": source.tokens,
            "target": self.tokenizer.framed(target, self.max_target_tokens),
            "labels": labels,
            "source_cut": source.truncated,
            "target_cut": len(target) + self.tokenizer.special_tokens > self.max_target_tokens,
        }
        if self.controls:
            window = self.tokenizer.decode(source.tokens)  # A number beyond it counts as invented.
            record["passages"] = passages(document.summary, window, self.tokenizer)
            record["words"] = [len(document.text.split()), len(document.summary.split())]
        return record

    def example(self, record: Record, rng: np.random.Generator) -> Example:
        conditioning = None
        if self.controls and rng.random() >= UNCONTROLLED_SHARE:
            conditioning = target_conditioning(record["target"], record["passages"], self.tokenizer)
        return Example(record["source"], record["target"], record["labels"], conditioning)


@dataclass(frozen=True)
class Denoise(DocumentObjective):
    tokenizer: Tokenizer
    noise: NoiseSettings

    def tokenize(self, document: Document) -> Record:
        original = encode_source(ParsedText(document.text), self.tokenizer, self.input)
        # With a space before it, the first sentence is not told apart after shuffling.
        first, *others = original.sentences
        sentences = [self.tokenizer.after_a_space(first), *others]
        return {
            "source": list(chain(*sentences)),
            "target": original.tokens,
            "sentence_ends": list(accumulate(map(len, sentences))),
            "source_cut": original.truncated,
            "target_cut": original.truncated,
        }

    def example(self, record: Record, rng: np.random.Generator) -> Example:
        bounds = pairwise([0, *record["sentence_ends"]])
        sentences = [record["source"][start:end] for start, end in bounds]
        noised = add_noise(sentences, self.tokenizer, self.noise, rng)
        return Example(self.tokenizer.framed(noised, self.input.max_tokens), record["target"])


@dataclass(frozen=True)
class Pretrain(DocumentObjective):
    """A decoder-only model's `denoise`: it learns every token of the text, with no prompt."""

    tokenizer: ChatTokenizer

    def tokenize(self, document: Document) -> Record:
        window = InputSettings(max_tokens=self.input.max_tokens, overflow="truncate")
        text = encode_source(ParsedText(document.text), self.tokenizer, window)
        return {
            "source": [self.tokenizer.text_start],
            "target": text.tokens[:-1] if text.truncated else text.tokens,  # It did not end there.
            "source_cut": text.truncated,
            "target_cut": text.truncated,
        }
