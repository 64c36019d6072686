"""A checkpoint's subword tokenizer, without the cost of importing transformers or PyTorch."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import tokenizers
from numpy.typing import NDArray

from lsum_core.errors import UserError
from lsum_core.text.sentences import STATED


def _read_definition(folder: Path) -> str:
    """Return the JSON that defines a model folder's tokenizer."""
    if (folder / "tokenizer.json").is_file():
        return (folder / "tokenizer.json").read_text(encoding="utf-8")
    from transformers import AutoTokenizer  # Older checkpoints have only a vocabulary and merges.

    tokenizer = AutoTokenizer.from_pretrained(folder)
    # Without one of these files, transformers would make a tokenizer that knows no word.
    for file in tokenizer.vocab_files_names.values():
        if file != "tokenizer.json" and not (folder / file).is_file():
            raise FileNotFoundError(f"it has neither tokenizer.json nor {file}")
    return tokenizer.backend_tokenizer.to_str()


class Tokenizer:
    """Text to tokens and back. A text ends with </s>, and opens with <s> if the model has one."""

    bos_token, eos_token = "<s>", "</s>"

    def __init__(self, definition: str) -> None:
        self._definition, self._backend = definition, tokenizers.Tokenizer.from_str(definition)
        self._backend.no_padding()
        self._backend.no_truncation()
        self._backend.encode_special_tokens = True  # A literal "</s>" in a text is just text.
        ids: dict[str, int] = self._backend.get_vocab()
        self.bos, self.eos = ids.get(self.bos_token), ids[self.eos_token]
        self.opening = [] if self.bos is None else [self.bos]
        self.special_tokens = len(self.opening) + 1  # `framed` adds this many.

    @classmethod
    def load(cls, folder: Path) -> Self:
        tokenizer = cls(_read_definition(folder))
        tokenizer.encode("A test.")  # A damaged file must fail here.
        return tokenizer

    def save(self, folder: Path) -> None:
        (folder / "tokenizer.json").write_text(self._definition, encoding="utf-8")

    def __reduce__(self) -> tuple[Callable[..., "Tokenizer"], tuple[Any, ...]]:
        return _unpickle, (type(self), self._definition)  # The backend's pickle drops its settings.

    def __len__(self) -> int:
        return self._backend.get_vocab_size()

    def encode(self, text: str) -> list[int]:
        return self._backend.encode(text, add_special_tokens=False).ids

    def encode_each(self, pieces: list[str]) -> list[list[int]]:
        encodings = self._backend.encode_batch_fast(pieces, add_special_tokens=False)
        return [encoding.ids for encoding in encodings]

    def spellings(self, words: Iterable[str]) -> list[int]:
        """Return the tokens of each word, as it is written within a sentence and opening one."""
        forms = (f" {word} {word.capitalize()}\n{word.capitalize()}" for word in words)
        return self.encode("".join(forms))

    def framed(self, tokens: list[int], limit: int) -> list[int]:
        """Return a text's tokens with the special ones around them, cut to `limit` in all."""
        return [*self.opening, *tokens[: limit - self.special_tokens], self.eos]

    def as_source(self, text: str, prompt: str | None = None) -> list[int]:
        """Return the model's input for the whole of a text. Only a subclass takes a prompt."""
        assert prompt is None
        return [*self.opening, *self.encode(text), self.eos]

    def after_a_space(self, tokens: list[int]) -> list[int]:
        """Return the tokens of the same text after a space. Only its first word changes."""
        starts = (at for at, token in enumerate(tokens) if self.begins_word[token])
        second = next(starts, len(tokens))
        return self.encode(" " + self.decode(tokens[:second])) + tokens[second:]

    def decode(self, tokens: Sequence[int]) -> str:
        return self._backend.decode(tokens, skip_special_tokens=True)

    def piece(self, token: int) -> str:
        """Return what a token adds to a text. Alone, SentencePiece's would lose their space."""
        return self.decode([self._any_word, token])[1:]

    @cached_property
    def _any_word(self) -> int:
        return self.encode("a")[-1]

    @cached_property
    def mask(self) -> int:
        if (mask := self._backend.token_to_id("<mask>")) is None:
            raise UserError("Denoising needs a <mask> token, and the model's tokenizer has none.")
        return mask

    @cached_property
    def begins_word(self) -> NDArray[np.bool]:
        """For each token, whether it begins with a space or a line break."""
        marks = "ĠĊ▁"  # Byte-level BPE spells them with the first two, SentencePiece with the last.
        starts = [index for token, index in self._backend.get_vocab().items() if token[0] in marks]
        return np.isin(np.arange(len(self)), starts)

    @cached_property
    def ends_sentence(self) -> NDArray[np.bool]:
        """For each token, whether it may end a statement."""
        return np.array([bool(STATED.search(self.decode([token]))) for token in range(len(self))])


@lru_cache(maxsize=1)
def _unpickle(cls: type[Tokenizer], definition: str) -> Tokenizer:
    """Build a tokenizer once, though a Ray worker is sent the same one with every task."""
    return cls(definition)
