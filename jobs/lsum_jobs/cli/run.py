"""`lsum run`."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout

from lsum_core.storage import Location
from lsum_jobs.cli.editions import fitting_edition, folder_of
from lsum_jobs.pipeline import run_folder
from lsum_jobs.pipeline.dry_run import dry_run
from lsum_jobs.pipeline.run import run as run_recipe
from lsum_jobs.recipes.files import parse_assignment
from lsum_jobs.recipes.schema import Recipe


def run(arguments: Namespace) -> None:
    recipe, out = recipe_and_folder(arguments)
    if arguments.dry_run:
        dry_run(recipe, out)
    else:
        with redirect_stdout(sys.stderr):  # where Ray prints its notices
            run_recipe(recipe, out)
        print(run_folder.result(out))


def recipe_and_folder(arguments: Namespace) -> tuple[Recipe, Location]:
    changes: list[tuple[str, object]] = []
    if arguments.data:  # nothing that the recipe said of other files holds for these
        changes += [("data", None), ("data.train", arguments.data)]
    for column in ("text_column", "summary_column"):
        if name := getattr(arguments, column):
            changes.append((f"data.{column}", name))
    for budget in ("trials", "hours"):
        if (value := getattr(arguments, budget, None)) is not None:
            changes.append((f"search.{budget}", value))
    changes += map(parse_assignment, arguments.set)
    recipe = fitting_edition(arguments.recipe, changes, arguments.out)
    return recipe, folder_of(recipe, arguments.out)
