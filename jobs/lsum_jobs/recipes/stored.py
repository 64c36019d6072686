"""A run resumes from the built-in recipe that it stored, even if a release has changed that one."""

import json
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from lsum_core.errors import UserError
from lsum_core.runs import read_run
from lsum_core.storage import Location
from lsum_jobs.recipes.files import BUILT_IN, RecipeFiles
from lsum_jobs.recipes.overrides import Change, Tree, flattened, with_value
from lsum_jobs.recipes.schema import Recipe

log = logging.getLogger(__name__)

# These do not shape what is trained, so they always come from the installed built-in recipe.
FROM_INSTALLED = ("name", "description", "compute")
SEARCH_FROM_INSTALLED = ("trials", "hours", "concurrent", "trackers")


def files_to_resume(
    files: RecipeFiles, changes: Sequence[Change], name: str, out: Location
) -> RecipeFiles:
    """Swap in the run's stored built-in recipe, if the installed one would train differently."""
    if not (built_in := _stored_built_in(files, name, out)):
        return files
    stored, installed = replace(files, built_in=built_in), None
    began = f"The run in {out} began with other settings than {built_in['name']} has now"
    with suppress(UserError):
        installed = files.recipe(changes)
    try:
        recipe = stored.recipe(changes)
    except UserError as error:
        advice = f" {began}. Fit your changes to those, or give another --out for the new ones."
        raise UserError(f"{error}{advice if installed else ''}") from error
    if installed and installed.model_dump() == recipe.model_dump():
        return files
    log.warning(
        "%s (%s). This command goes on with the stored recipe. To train the new one, give another "
        "--out.",
        began,
        ", ".join(_differing_keys(recipe, installed))
        if installed
        else "your changes fit only those",
    )
    return stored


def with_installed_samples(tree: Tree) -> Tree:
    """Return a copy that names lsum's samples where they are now. Each Ray job has its own path."""
    here = json.dumps(f"{BUILT_IN.parent}/samples/").removesuffix('"')
    return json.loads(re.sub(r'"[^"]*/lsum_jobs/samples/', lambda _: here, json.dumps(tree)))


def _stored_built_in(files: RecipeFiles, name: str, out: Location) -> Tree | None:
    """Return the built-in recipe as the run in `out` stored it, or None if it used another."""
    if (
        not (installed := files.built_in)
        or not (record := read_run(out))
        or not record.recipe.stages
    ):
        return None
    if record.built_in and record.built_in.name == installed["name"]:
        tree = record.built_in.model_dump()
    elif "built_in" not in record.model_fields_set and record.recipe.name == name:
        # An older record has only the whole recipe, and does not say which one that extended.
        tree, names = record.recipe.model_dump(), {stage.name for stage in record.recipe.stages}
        if names.isdisjoint(stage.get("name") for stage in files.tree()["stages"]):
            return None
        if out.children("search-*"):  # A search has overwritten this key.
            key = f"stages.{record.recipe.stages[-1].name}.validation.best"
            tree = with_value(tree, key, flattened(installed).get(key, "loss"))
    else:
        return None
    search = _taking(SEARCH_FROM_INSTALLED, installed.get("search", {}), tree.get("search", {}))
    tree = _taking(FROM_INSTALLED, installed, tree) | {"search": search}
    # A paper's recipe was scored on raw output before there was a key to say so.
    if "repair" in (own := installed.get("evaluation", {})):
        tree["evaluation"] = {"repair": own["repair"]} | tree.get("evaluation", {})
    return with_installed_samples(tree)


def _taking(keys: Sequence[str], source: Tree, tree: Tree) -> Tree:
    """Return `tree` with these keys as `source` has them, and without those that it lacks."""
    kept = {key: value for key, value in tree.items() if key not in keys}
    return kept | {key: source[key] for key in keys if key in source}


def _differing_keys(old: Recipe, new: Recipe) -> list[str]:
    """Return the dotted keys whose values differ. A stage that one lacks counts as `stages`."""
    names = [[stage.name for stage in recipe.stages] for recipe in (old, new)]
    unshared = tuple(f"stages.{name}." for name in set(names[0]) ^ set(names[1]))
    before, now = (flattened(recipe.model_dump()) for recipe in (old, new))
    keys = [k for k in before | now if before.get(k) != now.get(k) and not k.startswith(unshared)]
    return keys if names[0] == names[1] else ["stages", *keys]
