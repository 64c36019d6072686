"""A built-in recipe may get better settings. What was made for its former ones goes on with those.

That is a command or a recipe that no longer fits, as by naming a stage that is gone, and a run
that began under them.
"""

import logging
from collections.abc import Sequence

from lsum_core.errors import UserError
from lsum_core.runs import recorded_recipe
from lsum_core.storage import Location
from lsum_jobs.recipes.files import load_recipe
from lsum_jobs.recipes.overrides import flattened, full_keys
from lsum_jobs.recipes.schema import Recipe

log = logging.getLogger(__name__)

GONE_STAGES = ("cnn", "pubmed")  # which only the former cochrane-cpu has

Changes = Sequence[tuple[str, object]]


def fitting_edition(name: str, changes: Changes, out: str | None) -> Recipe:
    return load_recipe(name, changes, former=needs_former(name, changes, out))


def needs_former(name: str, changes: Changes = (), out: str | None = None) -> bool:
    try:
        former = load_recipe(name, changes, former=True)
    except UserError:
        return False
    if any("controls" in stage.model_fields_set for stage in former.stages):
        return False  # the key is newer than the former settings
    try:
        current, reason = load_recipe(name, changes), "It names a stage that only they have."
    except UserError as error:
        current, reason = None, f"The changes to it do not fit the new ones.\n{error}"
    if current == former:
        return False
    if current and _can_be_searched(current) and not _loses_a_stage(former, current):
        if not _began_under(former, current, folder_of(current, out)):
            return False
        reason = "The run in this folder began with them; give another --out for the new ones."
    log.warning("%s keeps the settings of an earlier release. %s", name, reason)
    return True


def folder_of(recipe: Recipe, out: str | None) -> Location:
    return Location.of(out or f"runs/{recipe.name}")


def _can_be_searched(recipe: Recipe) -> bool:
    try:
        for key in (*recipe.search.space, *recipe.search.first):
            full_keys(recipe.model_dump(), key)
    except UserError:
        return False
    return True


def _loses_a_stage(former: Recipe, current: Recipe) -> bool:
    """Whether it lists a stage that inherited its settings, and no longer would."""
    return any(each.name in GONE_STAGES and each not in former.stages for each in current.stages)


def _began_under(former: Recipe, current: Recipe, out: Location) -> bool:
    """By a vote of the keys in which the two differ, since its command may have changed some."""
    if not (recipe := recorded_recipe(out)):
        return False
    stored = flattened(recipe)
    old, new = (flattened(each.model_dump(mode="json")) for each in (former, current))
    votes = sum((value == old.get(key)) - (value == new.get(key)) for key, value in stored.items())
    return stored["name"] == former.name and votes >= 0
