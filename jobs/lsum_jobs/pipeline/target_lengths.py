"""How long a stage's targets are, and the warning about those that training will cut."""

import logging
import math
from typing import Protocol

from lsum_core.models.folder import ModelFolder
from lsum_core.summarizers.kinds.base import RandomStart
from lsum_jobs.data.corpus import Corpus
from lsum_jobs.recipes.schema import Recipe, Stage

log = logging.getLogger(__name__)


class Searched(Protocol):
    """What the checks before a run need to know of a search's space."""

    @property
    def shared_stages(self) -> int: ...
    def lowest(self, key: str) -> int | None: ...


def warn_of_cut_targets(
    recipe: Recipe, stage: Stage, corpus: Corpus, model: ModelFolder | None, space: Searched | None
) -> None:
    """Log how many targets will be cut, and the remedy. A search is judged by its lowest limit."""
    key = f"stages.{stage.name}.max_target_tokens"
    searched = space.lowest(key) if space else None
    unseen_model = recipe.model is not None and model is None
    window = math.inf if unseen_model else (model or RandomStart).most_written
    limit = min(searched or stage.max_target_tokens, window)
    special = recipe.model_kind.special_tokens  # They count towards a target's limit.
    cut = {n: rows for n, rows in corpus.target_lengths.items() if n + special > limit}
    if not cut:
        return
    longest = max(cut) + special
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
