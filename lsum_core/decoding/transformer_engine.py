"""lsum's beam search and logits processors, over any transformers model.

transformers' caches hold rows of one length, so requests cannot join a running batch. Those that
start together form a wave with one cache, and each leaves its wave as it ends.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

from lsum_core.decoding.beam_search import BeamSearch, Request
from lsum_core.decoding.scheduler import Scheduler
from lsum_core.errors import UserError
from lsum_core.models.settings import EngineSettings, TokenSpace
from lsum_core.models.transformer.inputs import encoder_inputs, padded, takes

MOST_READ_AT_ONCE = 16_384  # A wave's padded sources have at most so many tokens, or it has one.


class TransformerEngine(Scheduler):
    def __init__(
        self, model: Any, architecture: TokenSpace, stops: Sequence[int], settings: EngineSettings
    ) -> None:
        if not takes(model, "cache"):  # It would see only its last token, and write nonsense.
            raise UserError(f"{type(model).__name__} keeps no cache. Choose another model.")
        self.precision = "bf16" if model.dtype == torch.bfloat16 else "fp32"
        shape = model.config.get_text_config(decoder=True)
        heads = getattr(shape, "num_attention_heads", 1)
        shared = (getattr(shape, "num_key_value_heads", None) or heads) / heads
        token_bytes = 2 * shape.num_hidden_layers * shape.hidden_size * model.dtype.itemsize
        batch = Waves(model, architecture.eos_token_id, stops)
        super().__init__(batch, architecture, model.device, int(token_bytes * shared), settings)

    def _admit(self) -> None:
        # Filling each place as it falls free would end in waves of one request each.
        if len(self.running) <= self.most_requests // 2:
            super()._admit()


class Waves:
    def __init__(self, model: Any, eos: int, stops: Sequence[int]) -> None:
        self._model, self._eos, self._stops = model, eos, list(stops)
        self._waves: list[_Wave] = []

    def tokens_needed(self, requests: Sequence[Request]) -> int:
        longest = max(len(request.source) + request.steps for request in requests)
        return longest * sum(request.settings.beams for request in requests)

    def add(self, search: BeamSearch) -> None:
        if not (self._waves and self._waves[-1].has_room_for(search)):
            self._waves.append(_Wave(self._model))
        self._waves[-1].first_rows[search] = len(self._waves[-1].first_rows)

    def remove(self, search: BeamSearch) -> None:
        for wave in self._waves:
            wave.first_rows.pop(search, None)
        self._waves = [wave for wave in self._waves if wave.first_rows]

    def step(self, searches: Sequence[BeamSearch]) -> Tensor:
        """Return the next token's log-probabilities. The waves are in the searches' own order."""
        scores = torch.cat([wave.step() for wave in self._waves]).float().log_softmax(1)
        # The search knows one end token, and a chat model may have several.
        ending = scores[:, self._stops].amax(1)
        scores[:, self._stops], scores[:, self._eos] = -torch.inf, ending
        return scores


@dataclass
class _Wave:
    model: Any
    first_rows: dict[BeamSearch, int] = field(default_factory=dict)  # as of the last step
    cache: Any = None
    mask: Tensor = field(init=False)  # [rows, tokens]: a source's, or a prompt's and its reply's
    encoded: Any = None  # the encoder's output

    def has_room_for(self, search: BeamSearch) -> bool:
        lengths = [len(each.request.source) for each in (*self.first_rows, search)]
        return self.cache is None and len(lengths) * max(lengths) <= MOST_READ_AT_ONCE

    def step(self) -> Tensor:
        searches, model = list(self.first_rows), self.model
        tokens = self._tensor([[token] for each in searches for token in each.tokens[:, -1]])
        if self.cache is None:
            tokens = self._read_sources(tokens)
        else:
            self._follow([self.first_rows[each] + row for each in searches for row in each.parents])
        starts = accumulate((search.beams for search in searches), initial=0)
        self.first_rows = dict(zip(searches, starts, strict=False))

        inputs: dict[str, Any] = {"decoder_input_ids": tokens, "encoder_outputs": self.encoded}
        if self.encoded is None:
            if self.cache is not None:
                self.mask = torch.cat([self.mask, torch.ones_like(tokens)], 1)
            places = (self.mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
            optional = {"position_ids": places, "logits_to_keep": 1}
            inputs = {"input_ids": tokens} | {k: v for k, v in optional.items() if takes(model, k)}
        output = model(**inputs, attention_mask=self.mask, cache=self.cache, use_cache=True)
        self.cache = output.cache
        return output.logits[:, -1]

    def _read_sources(self, starts: Tensor) -> Tensor:
        """Return the decoder's first input: the start tokens, or else the prompts."""
        sources = [self._tensor(search.request.source) for search in self.first_rows]
        if not self.model.config.is_encoder_decoder:
            prompts, self.mask = padded(sources, "left").values()
            return prompts
        inputs = encoder_inputs(self.model, sources)
        self.encoded, self.mask = self.model.get_encoder()(**inputs), inputs["attention_mask"]
        return starts

    def _follow(self, parents: list[int]) -> None:
        """Give each beam its parent's row, and drop the rows of the searches that have ended."""
        if parents != list(range(len(self.mask))):
            self.cache.reorder_cache(rows := self._tensor(parents))
            self.mask = self.mask[rows]
            if self.encoded is not None:
                self.encoded.last_hidden_state = self.encoded.last_hidden_state[rows]

    def _tensor(self, values: Sequence[Any]) -> Tensor:
        return torch.tensor(values, dtype=torch.int64, device=self.model.device)
