"""What the command or the Python API was asked to train, and the recipe and folder that follow."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from lsum_core.settings import Settings
from lsum_core.storage import Location
from lsum_jobs.recipes.files import RecipeFiles
from lsum_jobs.recipes.implied import implied_by_model
from lsum_jobs.recipes.overrides import Change, Tree, UnknownKey
from lsum_jobs.recipes.schema import Paths, Recipe
from lsum_jobs.recipes.stored import files_to_resume


@dataclass(frozen=True)
class RunSpec:
    recipe: Recipe
    out: Location
    built_in: Tree  # the built-in recipe that `recipe` was made from, for the run to store


class RunRequest(Settings):
    """The arguments of `run` and `tune`."""

    recipe: str
    out: str | None = None
    data: Paths | None = Field(default=None, min_length=1)
    text_column: str | None = None
    summary_column: str | None = None
    id_column: str | None = None
    where: Paths = ()
    trials: Any = None  # The recipe's schema checks the two budgets.
    hours: Any = None
    settings: list[Change] = Field(default=[])

    def resolve(self) -> RunSpec:
        named = {
            "data.train": self.data,
            "data.text_column": self.text_column or None,
            "data.summary_column": self.summary_column or None,
            "data.id_column": self.id_column or None,
            "data.where": self.where or None,
            "search.trials": self.trials,
            "search.hours": self.hours,
        }
        # Nothing that the recipe says of its own files holds for the user's.
        changes: list[Change] = [("data", None)] if self.data else []
        changes += [change for change in named.items() if change[1] is not None] + self.settings
        files = RecipeFiles.read(self.recipe)
        name = str(dict(changes).get("name", files.tree()["name"]))
        out = Location.of(self.out or f"runs/{name}")
        with suppress(UnknownKey):  # It may be a key of the recipe that the run stored.
            changes += implied_by_model(files.tree(changes))
        files = files_to_resume(files, changes, name, out)
        return RunSpec(files.recipe(changes), out, files.built_in)
