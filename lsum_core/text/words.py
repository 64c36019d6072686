"""The pointer-generator's tokens: whole words, marks and line breaks."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from lsum_core.text.sentences import ParsedText
from lsum_core.text.window import EncodedSource

VOCABULARY_FILE = "vocab.json"

SPECIAL = ("<s>", "<pad>", "</s>", "<unk>")  # They have the same ids as in BART.
START, _, END, UNKNOWN = range(len(SPECIAL))

_TOKEN = re.compile(
    r"(?:(?<![\w.])-?\.?(?=\d))?\w+(?:(?:[-/.'\u2019]|(?<=\d)[,:](?=\d))\w+)*|\n|\S"
)
_NEEDLESS_SPACE = re.compile(r" (?!\.\d)(?=[.,;:?!%)\]\u2019\u201d\n])|(?<=[(\[\u2018\u201c\n]) ")


def split_words(text: str) -> list[str]:
    return _TOKEN.findall(text)


@dataclass(frozen=True)
class Words:
    vocabulary: tuple[str, ...]
    special_tokens = 2  # `encode` adds <s> and </s>.

    @classmethod
    def commonest(cls, texts: Iterable[str], count: int) -> Self:
        counts = Counter(word for text in texts for word in split_words(text))
        return cls((*SPECIAL, *(word for word, _ in counts.most_common(count))))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(tuple(json.loads((folder / VOCABULARY_FILE).read_bytes())))

    def save(self, folder: Path) -> None:
        (folder / VOCABULARY_FILE).write_text(json.dumps(self.vocabulary))

    def __len__(self) -> int:
        return len(self.vocabulary)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.vocabulary)}

    def read(self, parsed: ParsedText, most: int) -> tuple[EncodedSource, list[str]]:
        """Encode a text's start. Also return its unknown words, whose ids follow the known ones."""
        words = split_words(parsed.text)[: most - self.special_tokens]
        unknown = [word for word in dict.fromkeys(words) if word not in self._ids]
        budget, unseen = sum(word != "\n" for word in words), []
        for span, sentence in zip(parsed.spans, parsed.sentences, strict=True):
            if (budget := budget - len(split_words(sentence))) < 0:
                unseen.append(span)
        return EncodedSource(self.encode(words, unknown), [], unseen), unknown

    def encode(self, words: Iterable[str], unknown: Sequence[str]) -> list[int]:
        own = {word: number for number, word in enumerate(unknown, len(self))}
        return [START, *(self._ids.get(word, own.get(word, UNKNOWN)) for word in words), END]

    def decode(self, tokens: Iterable[int], unknown: Sequence[str]) -> str:
        words = (self.vocabulary[t] if t < len(self) else unknown[t - len(self)] for t in tokens)
        return _NEEDLESS_SPACE.sub("", " ".join(words))
