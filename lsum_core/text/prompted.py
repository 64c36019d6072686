"""The tokenizers of models that are given their text inside a prompt."""

import json
import pickle
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

from lsum_core.errors import UserError
from lsum_core.text.prompts import filled, inert
from lsum_core.text.tokenizer import Tokenizer

# Some templates would give today's date, and so another prompt each day, or let the model think.
TEMPLATE_VALUES = {"date_string": "26 Jul 2024", "enable_thinking": False}
_REPLY = "The reply."


class PromptedTokenizer(Tokenizer):
    """It wraps transformers' tokenizer, so that a prompt has the very tokens that it has there."""

    def __init__(self, own: Any, stops: list[int]) -> None:
        self._own = own
        self.bos_token, self.eos_token = self._frame()
        super().__init__(own.backend_tokenizer.to_str())
        self.stops = sorted({self.eos, *stops})  # Each of these ends what the model writes.

    @abstractmethod
    def _frame(self) -> tuple[str, str]:
        """Return the tokens before and after a target. The first is "" if there is none."""

    @abstractmethod
    def _encode_prompt(self, prompt: str) -> list[int]: ...

    @classmethod
    def load(cls, folder: Path) -> Self:
        from transformers import AutoTokenizer

        own = AutoTokenizer.from_pretrained(folder)
        if own.eos_token is None:
            raise ValueError("it has no token that ends a text")
        settings = folder / "generation_config.json"
        stops = json.loads(settings.read_bytes()).get("eos_token_id") if settings.is_file() else []
        return cls(own, [stops] if isinstance(stops, int) else stops or [])

    def save(self, folder: Path) -> None:
        self._own.save_pretrained(folder)

    def __reduce__(self) -> tuple[Callable[..., Tokenizer], tuple[Any, ...]]:
        return _unpickle, (type(self), pickle.dumps((self._own, self.stops)))

    def as_source(self, text: str, prompt: str | None = None) -> list[int]:
        if prompt is None:
            return super().as_source(text)
        text = inert(text)
        for mark in (each for each in self._marks if each in text):
            text = text.replace(mark, f"{mark[0]} {mark[1:]}")
        return self._encode_prompt(filled(prompt, text=text))

    @cached_property
    def _marks(self) -> list[str]:
        return [each.content for each in self._own.added_tokens_decoder.values() if each.special]


class EncoderDecoderTokenizer(PromptedTokenizer):
    def _frame(self) -> tuple[str, str]:
        own = self._own
        has_bos = own("A").input_ids[0] == own.bos_token_id
        return own.bos_token if has_bos else "", own.eos_token

    def _encode_prompt(self, prompt: str) -> list[int]:
        return self._own(prompt, verbose=False).input_ids

    @cached_property
    def mask(self) -> int:
        # T5 has no mask, and was pretrained to fill in its sentinels.
        if (mask := self._backend.token_to_id(self._own.mask_token or "<extra_id_0>")) is None:
            raise UserError("Denoising needs a mask token, and the model's tokenizer has none.")
        return mask


class ChatTokenizer(PromptedTokenizer):
    """A prompt is the user's turn in the model's chat template, and a target is the reply."""

    @property
    def text_start(self) -> int:
        """The token after which the model read a text in its pretraining."""
        own = self._own
        return own.eos_token_id if own.bos_token_id is None else own.bos_token_id

    def _frame(self) -> tuple[str, str]:
        after = ""
        if self._own.chat_template:
            turns = [{"role": "user", "content": "A"}, {"role": "assistant", "content": _REPLY}]
            after = self._rendered(turns).rpartition(_REPLY)[2].lstrip()
        return "", next(filter(after.startswith, self._marks), self._own.eos_token)

    def _encode_prompt(self, prompt: str) -> list[int]:
        if not self._own.chat_template:
            return self._own(f"{prompt}\n\n", verbose=False).input_ids
        chat = self._rendered([{"role": "user", "content": prompt}], add_generation_prompt=True)
        return self._own(chat, add_special_tokens=False, verbose=False).input_ids

    def _rendered(self, turns: list[dict[str, str]], **options: bool) -> str:
        return self._own.apply_chat_template(turns, tokenize=False, **options, **TEMPLATE_VALUES)


@lru_cache(maxsize=1)
def _unpickle(cls: type[PromptedTokenizer], arguments: bytes) -> PromptedTokenizer:
    """Build a tokenizer once, though a Ray worker is sent the same one with every task."""
    return cls(*pickle.loads(arguments))
