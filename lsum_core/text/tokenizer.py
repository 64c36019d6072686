"""BART's byte-level tokenizer, without the cost of importing transformers or PyTorch."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

import numpy as np
import tokenizers
from numpy.typing import NDArray

from lsum_core.text.sentences import STATED


def read_definition(folder: Path) -> str:
    """Return the JSON that defines a model folder's tokenizer."""
    if (folder / "tokenizer.json").is_file():
        return (folder / "tokenizer.json").read_text(encoding="utf-8")
    from transformers import AutoTokenizer  # Older checkpoints have only a vocabulary and merges.

    return AutoTokenizer.from_pretrained(folder).backend_tokenizer.to_str()


def backend_of(definition: str) -> tokenizers.Tokenizer:
    backend = tokenizers.Tokenizer.from_str(definition)
    backend.no_padding()
    backend.no_truncation()
    backend.encode_special_tokens = True  # A literal "</s>" or "[CLS]" in a text is just text.
    return backend


class Tokenizer:
    def __init__(self, definition: str) -> None:
        self._definition, self._backend = definition, backend_of(definition)
        ids: dict[str, int] = self._backend.get_vocab()
        self.bos, self.eos, self.mask = ids["<s>"], ids["</s>"], ids["<mask>"]

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(read_definition(folder))

    def __reduce__(self) -> tuple[Callable[..., "Tokenizer"], tuple[type, str]]:
        return _unpickle, (type(self), self._definition)  # The backend's pickle drops its settings.

    def __len__(self) -> int:
        return self._backend.get_vocab_size()

    def encode(self, text: str) -> list[int]:
        return self._backend.encode(text, add_special_tokens=False).ids

    def encode_each(self, pieces: list[str]) -> list[list[int]]:
        encodings = self._backend.encode_batch_fast(pieces, add_special_tokens=False)
        return [encoding.ids for encoding in encodings]

    def after_a_space(self, tokens: list[int]) -> list[int]:
        """Return the tokens of the same text after a space. Only its first word changes."""
        starts = (at for at, token in enumerate(tokens) if token in self.word_starts)
        second = next(starts, len(tokens))
        return self.encode(" " + self.decode(tokens[:second])) + tokens[second:]

    def decode(self, tokens: Sequence[int]) -> str:
        return self._backend.decode(tokens, skip_special_tokens=True)

    @cached_property
    def word_starts(self) -> frozenset[int]:
        """The tokens that begin with a space or a line break, as byte-level BPE spells them."""
        vocabulary = self._backend.get_vocab()
        return frozenset(index for token, index in vocabulary.items() if token[0] in "ĠĊ")

    @cached_property
    def begins_word(self) -> NDArray[np.bool]:
        """For each token, whether it is one of `word_starts`."""
        return np.isin(np.arange(len(self)), list(self.word_starts))

    @cached_property
    def ends_sentence(self) -> NDArray[np.bool]:
        """For each token, whether it may end a statement."""
        return np.array([bool(STATED.search(self.decode([token]))) for token in range(len(self))])


@lru_cache(maxsize=1)
def _unpickle(cls: type[Tokenizer], definition: str) -> Tokenizer:
    """Build a tokenizer once, though a Ray worker is sent the same one with every task."""
    return cls(definition)
