"""How long a stage's targets are, and the warning about those that training will cut."""

import logging
import math
from functools import lru_cache
from typing import TYPE_CHECKING

from lsum_core.models.folder import ModelFolder
from lsum_core.text.tokenizer import Tokenizer
from lsum_core.text.words import POSITIONS, split_words
from lsum_jobs.data.corpus import Corpus, TokenCounter
from lsum_jobs.recipes.schema import Recipe, Stage

if TYPE_CHECKING:  # The search's module imports Optuna, which a plain run does not need.
    from lsum_jobs.search.space import Space

log = logging.getLogger(__name__)

SPECIAL_TOKENS = 2  # <s> and </s> count towards a target's limit
REMEMBERED_WORDS = 1 << 17  # about 20 MB, and nearly every word that a corpus repeats


def target_token_counter(recipe: Recipe, model: ModelFolder | None) -> TokenCounter | None:
    """Return what counts a summary's tokens, or None if the recipe's model writes no text.

    While a model has not been downloaded, the count of words stands in as a lower bound.
    """
    if recipe.kind == "bert-extractive":
        return None
    if recipe.kind == "pointer-generator":
        return lambda summary: len(split_words(summary))
    return token_counter(model.tokenizer) if model else lambda summary: len(summary.split())


def token_counter(tokenizer: Tokenizer) -> TokenCounter:
    """Return a quicker equal of `len(tokenizer.encode(text))`, for normalised texts.

    No token of a byte-level BPE spans a space, so each distinct word is encoded only once.
    """

    @lru_cache(REMEMBERED_WORDS)
    def after_a_space(word: str) -> int:
        return len(tokenizer.encode(" " + word))

    def count(text: str) -> int:
        first, *others = text.split(" ")
        return len(tokenizer.encode(first)) + sum(map(after_a_space, others))

    return count


def warn_of_cut_targets(
    recipe: Recipe, stage: Stage, corpus: Corpus, model: ModelFolder | None, space: "Space | None"
) -> None:
    """Log how many targets will be cut, and the remedy. A search is judged by its lowest limit."""
    key = f"stages.{stage.name}.max_target_tokens"
    searched = _lowest_searched(space, key) if space else None
    unseen_model = recipe.model is not None and model is None
    window = model.positions if model else math.inf if unseen_model else POSITIONS
    limit = min(searched or stage.max_target_tokens, window)
    cut = {n: rows for n, rows in corpus.target_lengths.items() if n + SPECIAL_TOKENS > limit}
    if not cut:
        return
    longest = max(cut) + SPECIAL_TOKENS
    if limit == window:
        remedy = "That is the model's window, so shorten those summaries or leave them out."
    elif searched:
        remedy = f"That is the lowest {key} in the search. Search higher values."
    else:
        remedy = f"To keep more, add --set {key}={min(longest, window)}."
    at_least = "at least " if unseen_model else ""
    log.warning(
        "%s: %s of %s targets will be cut to %s tokens; the longest has %s. %s",
        stage.name,
        f"{at_least}{sum(cut.values()):,}",
        f"{corpus.rows:,}",
        f"{limit:,}",
        f"{at_least}{longest:,}",
        remedy,
    )


def _lowest_searched(space: "Space", key: str) -> int | None:
    for name in space.searched_among([key]):
        values = space.dimensions[name]
        return min(space.first[name], *(values if isinstance(values, list) else [int(values.low)]))
    return None
