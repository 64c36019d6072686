"""A built-in recipe may get better settings. What was made for its former ones goes on with those.

That is a command or a recipe that no longer fits, as by naming a stage that is gone, and a run
that began under them.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress

from lsum_core.errors import UserError
from lsum_core.models.folder import RUN_FILE
from lsum_core.storage import FORMAT, Location, require_format
from lsum_jobs.overrides import flattened, full_keys
from lsum_jobs.recipe import Recipe
from lsum_jobs.recipe_files import load_recipe

log = logging.getLogger(__name__)


def fitting_edition(name: str, changes: Sequence[tuple[str, object]], out: str | None) -> Recipe:
    try:
        former = load_recipe(name, changes, former=True)
    except UserError:
        return load_recipe(name, changes)
    current, reason = None, "The changes to it fit no others."
    with suppress(UserError):
        current = load_recipe(name, changes)
    if current == former:
        return former
    if current and _can_be_searched(current):
        if not _began_under(former, current, folder_of(current, out)):
            return current
        reason = "The run in this folder began with them; give another --out for the new ones."
    log.warning("%s keeps the settings of an earlier release. %s", name, reason)
    return former


def folder_of(recipe: Recipe, out: str | None) -> Location:
    return Location.of(out or f"runs/{recipe.name}")


def _can_be_searched(recipe: Recipe) -> bool:
    try:
        for key in (*recipe.search.space, *recipe.search.first):
            full_keys(recipe.model_dump(), key)
    except UserError:
        return False
    return True


def _began_under(former: Recipe, current: Recipe, out: Location) -> bool:
    """Whether the stored run has the former value wherever the two differ."""
    if not (out / RUN_FILE).is_file():
        return False
    run = (out / RUN_FILE).read_json()
    require_format(run, out / RUN_FILE, FORMAT)
    stored = flattened(run["recipe"])
    old, new = (flattened(each.model_dump(mode="json")) for each in (former, current))
    keys = ["name", *(key for key in old if new.get(key) != old[key] and key in stored)]
    return all(stored[key] == old[key] for key in keys)
