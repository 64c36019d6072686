"""One request's beam search. It follows transformers' `generate` with `early_stopping=True`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lsum_core.decoding.processors.base import (
    Candidates,
    Indices,
    LogitsProcessor,
    MinLength,
    MoreTokens,
    NoRepeatNGram,
    Scores,
)
from lsum_core.errors import Failure, UserError
from lsum_core.models.controls import Conditioning, no_conditioning
from lsum_core.models.settings import BeamSettings, TokenSpace


@dataclass(frozen=True)
class Request:
    source: Sequence[int]  # with its special tokens, and any prompt
    settings: BeamSettings  # Both of its lengths must be set.
    processors: Sequence[LogitsProcessor] = ()
    conditioning: Callable[[Indices], Conditioning] | None = None  # It is given the beams' tokens.
    on_step: Callable[["BeamSearch"], None] | None = None
    # If these and the source's are the only rare tokens of any use, an engine may skip the others.
    shortlist: Sequence[int] | None = None

    @property
    def top_k(self) -> int:
        """How many of a beam's next tokens the search needs. Only one of them can be </s>."""
        return max([self.settings.beams + 1, *(each.top_k for each in self.processors)])

    @property
    def steps(self) -> int:
        """The most steps that it takes. The first reads the start token, and </s> needs none."""
        assert self.settings.max_tokens is not None
        return self.settings.max_tokens + 1


class Hypothesis(NamedTuple):
    tokens: list[int]  # without those that frame it
    score: float  # its log-probability, divided by its length to the power of `length_penalty`


class BeamSearch:
    def __init__(self, request: Request, architecture: TokenSpace) -> None:
        self.request, self.settings = request, request.settings
        self.bos, self.eos = architecture.bos_token_id, architecture.eos_token_id
        self.opening = 1 if self.bos is None else 2  # Each beam has the start token, and any <s>.
        self.vocabulary = architecture.vocab_size
        self.positions = architecture.max_position_embeddings
        self.processors = [MinLength(), NoRepeatNGram(), *request.processors]
        self.tokens: Indices = np.array([[architecture.decoder_start_token_id]])  # [beams, length]
        self.scores = np.zeros(1, np.float32)  # They are summed in fp32, as transformers does.
        self.parents: Indices = np.zeros(1, np.int64)  # Each beam's number at the last step.
        self.finished: list[tuple[float, Indices]] = []
        self.is_done = False

    @property
    def beams(self) -> int:
        return len(self.tokens)

    @property
    def position(self) -> int:
        return self.tokens.shape[1] - 1

    @property
    def texts(self) -> Indices:
        """Each beam's tokens so far, without those that open it."""
        return self.tokens[:, self.opening :]

    @property
    def tokens_left(self) -> int:
        return self.request.steps + self.opening - 2 - self.position

    @property
    def _is_opening(self) -> bool:
        return self.tokens.shape[1] < self.opening

    def check(self) -> None:
        """Refuse an index out of range, which would fail the batch, and on a GPU all later ones."""
        source = self.request.source
        if not source or max(len(source), self.request.steps) > self.positions:
            raise UserError(f"The model reads and writes from 1 to {self.positions} tokens.")
        if not 0 <= min(source) <= max(source) < self.vocabulary:
            raise UserError("The text has a token that the model's vocabulary lacks.")

    def conditioning(self) -> Conditioning:
        own = self.request.conditioning
        return own(self.tokens) if own else no_conditioning(self.beams)

    def banned(self) -> Indices:
        """Return the tokens that may not come next, each as beam * vocabulary + token."""
        bans = filter(None, (each.ban(self) for each in self.processors if not self._is_opening))
        flat = [beams * self.vocabulary + tokens for beams, tokens in bans]
        return np.concatenate([np.zeros(0, np.int64), *flat])

    def advance(
        self, log_probabilities: Scores, tokens: Indices, more: MoreTokens | None = None
    ) -> None:
        """Take one step, given at least `top_k` next tokens of each beam, best first."""
        if np.isnan(log_probabilities).any():
            raise Failure("The model's output is not a number. Its weights may be damaged.")
        # The rest is what its neighbours in the batch need, which must not change its summary.
        top_k, processors = self.request.top_k, self.processors
        log_probabilities, tokens = log_probabilities[:, :top_k], tokens[:, :top_k]
        if self._is_opening:  # Without a forced <s>, BART loses its first word.
            log_probabilities, tokens = np.zeros((1, 1), np.float32), np.array([[self.bos]])
            processors = []
        for processor in processors:
            log_probabilities = log_probabilities - processor.penalties(self.tokens, tokens)
        width = self.settings.beams
        scores = (self.scores[:, None] + log_probabilities).ravel()
        best = np.argsort(-scores, kind="stable")
        best = best[scores[best] > -np.inf]
        ranked = Candidates(scores[best], best // tokens.shape[1], tokens.ravel()[best])
        for processor in processors:
            ranked = processor.constrain(self, ranked, more) if more else ranked
        scores, parents, tokens = ranked.scores, ranked.parents, ranked.tokens

        for rank in np.flatnonzero(tokens[:width] == self.eos):
            self._finish(scores[rank], self.tokens[parents[rank]])
        kept = np.flatnonzero(tokens != self.eos)[:width]
        self.scores, self.parents = scores[kept], parents[kept]
        self.tokens = np.column_stack([self.tokens[self.parents], tokens[kept]])

        if not self.tokens_left and len(self.finished) < width:
            for score, beam in zip(self.scores, self.tokens, strict=True):
                self._finish(score, beam)  # A forced </s> costs nothing.
        self.is_done = len(self.finished) >= width or not self.tokens_left or not self.beams
        if self.request.on_step:
            self.request.on_step(self)

    def _finish(self, score: np.float32, tokens: Indices) -> None:
        # The length counts the coming </s> in place of the start token.
        self.finished.append((float(score) / len(tokens) ** self.settings.length_penalty, tokens))

    def agreed(self) -> list[int]:
        """Return the tokens with which the summary begins, whichever hypothesis wins."""
        rivals = list(self.tokens)
        if self.finished:
            rivals.append(max(self.finished, key=lambda hypothesis: hypothesis[0])[1])
        rows = np.stack([each[: min(map(len, rivals))] for each in rivals])
        same = np.append((rows == rows[0]).all(0), False)
        return rows[0, self.opening : same.argmin()].tolist()

    def hypotheses(self) -> list[Hypothesis]:
        """Return the finished hypotheses, the best first."""
        if not self.finished:
            raise Failure("No summary meets the decoding settings: every next token is ruled out.")
        ranked = sorted(self.finished, key=lambda hypothesis: -hypothesis[0])
        return [Hypothesis(tokens[self.opening :].tolist(), score) for score, tokens in ranked]

    def best(self) -> list[int]:
        return self.hypotheses()[0].tokens
