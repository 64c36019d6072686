"""The interface of a logits processor, and the two that transformers' `generate` has too."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from lsum_core.decoding.beam_search import BeamSearch

Indices = NDArray[np.int64]
Scores = NDArray[np.float32]
Bans = tuple[Indices, Indices | int]  # Beams, and the token that each of them may not write next.
# Given a beam, this returns many more of its next tokens, best first: log-probabilities and ids.
MoreTokens = Callable[[int], tuple[Scores, Indices]]


@dataclass(frozen=True)
class Candidates:
    """The hypotheses that one more token would give, best first."""

    scores: Scores
    parents: Indices  # The beam that each one extends.
    tokens: Indices


class LogitsProcessor:
    """A rule on the next token. A subclass overrides the steps that it needs.

    transformers hands each processor the scores of the whole vocabulary. Here a processor names
    the tokens that it bans, or sees only the likeliest, so a whole batch takes one top-k.
    """

    top_k = 0  # It needs at least this many of each beam's likeliest tokens.

    def ban(self, search: "BeamSearch") -> Bans | None:
        """Return the tokens that may not come next. This runs before the top-k."""
        return None

    def penalties(self, beams: Indices, choices: Indices) -> Scores | float:
        """Return what to subtract from the log-probabilities of `choices`: [beams, top-k]."""
        return 0.0

    def constrain(self, search: "BeamSearch", ranked: Candidates, more: MoreTokens) -> Candidates:
        """Return the hypotheses that the search may keep, given all beams' ranked together."""
        return ranked


class MinLength(LogitsProcessor):
    def ban(self, search: "BeamSearch") -> Bans | None:
        is_short = search.texts.shape[1] < (search.settings.min_tokens or 0)
        return (np.arange(search.beams), search.eos) if is_short else None


class NoRepeatNGram(LogitsProcessor):
    def ban(self, search: "BeamSearch") -> Bans | None:
        tokens, size = search.tokens, search.settings.no_repeat_ngram
        if size == 0 or (count := tokens.shape[1] - size + 1) <= 0:
            return None
        matches = np.ones((len(tokens), count), bool)  # [beams, start of an earlier n-gram]
        for offset in range(size - 1):
            matches &= tokens[:, offset : offset + count] == tokens[:, [count + offset]]
        beams, starts = matches.nonzero()
        return beams, tokens[beams, starts + size - 1]
