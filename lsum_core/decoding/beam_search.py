"""One request's beam search. It follows transformers' `generate` with `early_stopping=True`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lsum_core.decoding.processors.length import LengthControl
from lsum_core.decoding.processors.repetition import CHOICES, RepetitionPenalty
from lsum_core.errors import Failure, UserError
from lsum_core.models.controls import Conditioning, no_conditioning
from lsum_core.models.settings import OPENING_TOKENS, DecodingSettings, TokenSpace

Indices = NDArray[np.int64]

Scores = NDArray[np.float32]
# A beam's next tokens beyond the few at hand: their log-probabilities and ids, best first.
Deeper = Callable[[int], tuple[Scores, Indices]]


@dataclass(frozen=True)
class Candidates:
    """Ways to go on, best first."""

    scores: Scores
    parents: Indices
    tokens: Indices


# A rule on the next token. Given what the model wants, it gives what the search may choose from.
Constraint = Callable[["BeamSearch", Candidates, Deeper], Candidates]


@dataclass(frozen=True)
class Request:
    source: Sequence[int]  # <s> ... </s>
    settings: DecodingSettings  # with both lengths set
    constraint: Constraint | None = None
    watcher: Callable[["BeamSearch"], None] | None = None  # called after each step
    brief: LengthControl | None = None
    wording: RepetitionPenalty | None = None

    @property
    def choices(self) -> int:
        """How many of a beam's next tokens the search needs. Only one of them can be </s>."""
        return max(self.settings.beams + 1, CHOICES if self.wording else 0)

    @property
    def steps(self) -> int:
        """At most. The first takes in the start token, and the last </s> is not computed."""
        assert self.settings.max_tokens is not None
        return self.settings.max_tokens + 1


class BeamSearch:
    def __init__(self, request: Request, architecture: TokenSpace) -> None:
        self.request, self.settings = request, request.settings
        self.bos, self.eos = architecture.bos_token_id, architecture.eos_token_id
        self.vocabulary, self.positions = (
            architecture.vocab_size,
            architecture.max_position_embeddings,
        )
        self.tokens: Indices = np.array([[architecture.decoder_start_token_id]])  # [beams, length]
        self.scores = np.zeros(1, np.float32)  # summed in fp32, as transformers does
        self.parents: Indices = np.zeros(1, np.int64)  # of each beam, among the last step's
        self.finished: list[tuple[float, Indices]] = []
        self.is_done = False

    @property
    def beams(self) -> int:
        return len(self.tokens)

    @property
    def position(self) -> int:
        return self.tokens.shape[1] - 1

    def check(self) -> None:
        """An index out of range would fail the whole batch, and on a GPU every later one too."""
        source = self.request.source
        if not source or max(len(source), self.request.steps) > self.positions:
            raise UserError(f"The model reads and writes from 1 to {self.positions} tokens.")
        if not 0 <= min(source) <= max(source) < self.vocabulary:
            raise UserError("The text has a token that the model's vocabulary lacks.")

    def conditioning(self) -> Conditioning:
        brief = self.request.brief
        return brief.conditioning(self.tokens) if brief else no_conditioning(self.beams)

    def banned(self) -> Indices:
        """What may not come next, each as beam * vocabulary + token."""
        if self.position == 0:
            return np.zeros(0, np.int64)
        starts = np.arange(self.beams) * self.vocabulary
        banned = [self._repeats()]
        if self.tokens.shape[1] - OPENING_TOKENS < (self.settings.min_tokens or 0):
            banned.append(starts + self.eos)
        elif brief := self.request.brief:
            banned.append(starts[brief.may_not_end(self.tokens)] + self.eos)
        return np.concatenate(banned)

    def _repeats(self) -> Indices:
        """The tokens that would complete an n-gram which their beam already has."""
        size = self.settings.no_repeat_ngram
        count = self.tokens.shape[1] - size + 1
        if size == 0 or count <= 0:
            return np.zeros(0, np.int64)
        matches = np.ones((self.beams, count), bool)
        for offset in range(size - 1):
            matches &= self.tokens[:, offset : offset + count] == self.tokens[:, [count + offset]]
        beams, starts = matches.nonzero()
        return beams * self.vocabulary + self.tokens[beams, starts + size - 1]

    def advance(
        self, log_probabilities: Scores, tokens: Indices, deeper: Deeper | None = None
    ) -> None:
        """Take each beam's best next tokens, best first: at least the request's `choices`."""
        if np.isnan(log_probabilities).any():
            raise Failure("The model's output is not a number. Its weights may be damaged.")
        if self.position == 0:  # without the forced <s>, BART loses its first word
            log_probabilities, tokens = np.zeros((1, 1), np.float32), np.array([[self.bos]])
        elif wording := self.request.wording:
            tokens = tokens[:, : self.request.choices]  # whatever its neighbours in the batch need
            costs = wording.costs(self.tokens, tokens)
            log_probabilities = log_probabilities[:, : self.request.choices] - costs
        width = self.settings.beams
        scores = (self.scores[:, None] + log_probabilities).ravel()
        best = np.argsort(-scores, kind="stable")
        best = best[scores[best] > -np.inf]
        ways = Candidates(scores[best], best // tokens.shape[1], tokens.ravel()[best])
        if self.request.constraint and deeper and self.position:
            ways = self.request.constraint(self, ways, deeper)
        scores, parents, tokens = ways.scores, ways.parents, ways.tokens

        for rank in np.flatnonzero(tokens[:width] == self.eos):
            self._finish(scores[rank], self.tokens[parents[rank]])
        kept = np.flatnonzero(tokens != self.eos)[:width]
        self.scores, self.parents = scores[kept], parents[kept]
        self.tokens = np.column_stack([self.tokens[self.parents], tokens[kept]])

        if self.position == self.request.steps and len(self.finished) < width:
            for score, beam in zip(self.scores, self.tokens, strict=True):
                self._finish(score, beam)  # a forced </s> costs nothing
        self.is_done = (
            len(self.finished) >= width or self.position == self.request.steps or not self.beams
        )
        if self.request.watcher:
            self.request.watcher(self)

    def _finish(self, score: np.float32, tokens: Indices) -> None:
        # The length counts the coming </s> in place of the start token.
        self.finished.append((float(score) / len(tokens) ** self.settings.length_penalty, tokens))

    def agreed(self) -> list[int]:
        """The tokens with which the summary is sure to begin, whichever hypothesis wins."""
        rivals = list(self.tokens)
        if self.finished:
            rivals.append(max(self.finished, key=lambda hypothesis: hypothesis[0])[1])
        rows = np.stack([each[: min(map(len, rivals))] for each in rivals])
        same = np.append((rows == rows[0]).all(0), False)
        return rows[0, OPENING_TOKENS : same.argmin()].tolist()

    def best(self) -> list[int]:
        """The text's tokens, without those that frame it."""
        if not self.finished:
            raise Failure("No summary meets the decoding settings: every next token is ruled out.")
        _, tokens = max(self.finished, key=lambda hypothesis: hypothesis[0])
        return tokens[OPENING_TOKENS:].tolist()
