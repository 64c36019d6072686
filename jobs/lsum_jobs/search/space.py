"""What a search varies, and the recipe that each trial's values give."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from lsum_core.errors import UserError
from lsum_jobs.recipes.files import validated
from lsum_jobs.recipes.overrides import Tree, flattened, full_keys, with_value
from lsum_jobs.recipes.schema import Recipe, Stage
from lsum_jobs.recipes.search_settings import Range

Values = dict[str, Any]  # A trial's values, by their keys in the recipe.

DEFAULT_SPACE: dict[str, Range | list[Any]] = {
    "optimizer.learning_rate": Range(low=1e-5, high=3e-4, log=True),
    "extractive_weight": [0.0, 0.03, 0.1, 0.3, 1.0],
}
# These cannot be searched: trials must be scored on the same rows, and fit the same workers.
FIXED = (
    "name", "description", "kind", "objective", "data", "complete_papers", "input.select",
    "validation", "evaluation", "compute", "search",
)  # fmt: skip
# These change what the loss measures. Controls do so by telling the model about its target.
MOVE_THE_LOSS = ("max_target_tokens", "controls")


@dataclass(frozen=True)
class Space:
    recipe: Recipe  # Its last stage chooses checkpoints by the search's objective.
    dimensions: dict[str, Range | list[Any]]  # The last stage's keys lack its name.
    first: Values

    @classmethod
    def of(cls, recipe: Recipe) -> Self:
        tree = with_value(
            recipe.model_dump(mode="json"), "validation.best", recipe.search.objective
        )
        recipe = validated(tree, recipe.name)
        default = DEFAULT_SPACE
        if (
            "extractive_weight" not in recipe.model_kind.keys
        ):  # The default range of rates is BART's too.
            rate = recipe.stages[-1].optimizer.learning_rate
            around = Range(low=rate / 5, high=rate * 5, log=True)
            default = {"optimizer.learning_rate": around}
        asked = default | _by_short_key(tree, recipe.search.space)
        dimensions = {key: dimension for key, dimension in asked.items() if dimension}
        if not dimensions:
            raise UserError(f"{recipe.name}: search.space is empty.")
        chosen = _by_short_key(tree, recipe.search.first)
        if stray := sorted(chosen.keys() - dimensions.keys()):
            raise UserError(f"{recipe.name}: search.first has {stray[0]}, which is not searched.")
        first = {key: chosen.get(key, _value_in(tree, key)) for key in dimensions}
        space = cls(recipe, dimensions, first)
        space._check()
        return space

    @property
    def starts_from_the_recipe(self) -> bool:
        return self.recipe_for(self.first).model_dump() == self.recipe.model_dump()

    def searched_among(self, keys: Iterable[str]) -> list[str]:
        named = _by_short_key(self.recipe.model_dump(mode="json"), dict.fromkeys(keys))
        return [key for key in named if key in self.dimensions]

    def lowest(self, key: str) -> int | None:
        """Return the lowest value of a whole-numbered key in any trial, if it is searched."""
        for name in self.searched_among([key]):
            values = self.dimensions[name]
            others = values if isinstance(values, list) else [int(values.low)]
            return min(self.first[name], *others)
        return None

    def recipe_for(self, values: Values) -> Recipe:
        tree = self.recipe.model_dump(mode="json")
        for key, value in values.items():
            tree = with_value(tree, key, value)
        return validated(tree, f"{self.recipe.name}, search.space")

    @property
    def shared_stages(self) -> int:
        """How many stages come before the first that a key changes."""
        names = [stage.name for stage in self.recipe.stages]

        def first_changed(key: str) -> int:
            section, *rest = key.split(".")
            if section == "stages":
                return names.index(rest[0])
            return len(names) - 1 if section in (*Stage.model_fields, "decoding") else 0

        return min(map(first_changed, self.dimensions))

    def choices(self, key: str) -> list[Any]:
        """Return the values listed for a key, and the first trial's if that is not among them."""
        dimension, first = self.dimensions[key], self.first[key]
        assert isinstance(dimension, list)
        return dimension if first in dimension else [first, *dimension]

    def distributions(self) -> dict[str, BaseDistribution]:
        return {key: self._distribution(key) for key in self.dimensions}

    def _distribution(self, key: str) -> BaseDistribution:
        if not isinstance(dimension := self.dimensions[key], Range):
            return CategoricalDistribution(self.choices(key))
        first = self.recipe_for({key: self.first[key]})  # Parsing gives the value the key's type.
        if isinstance(_value_in(first.model_dump(mode="json"), key), float):
            return FloatDistribution(dimension.low, dimension.high, dimension.log)
        return IntDistribution(int(dimension.low), int(dimension.high), dimension.log)

    def _check(self) -> None:
        """Refuse a bad key or value now, and not hours into the search."""
        goal = self.recipe.stages[-1].validation.goal
        for key, dimension in self.dimensions.items():
            moves_loss = key in MOVE_THE_LOSS and "loss" in goal.measures
            if moves_loss or key in FIXED or _within_stage(key).split(".")[0] in FIXED:
                raise UserError(f"{key} cannot be searched: the trials would not be comparable.")
            extremes = dimension if isinstance(dimension, list) else [dimension.low, dimension.high]
            for value in [*extremes, self.first[key]]:
                self.recipe_for({key: value})
            if isinstance(dimension, Range) and self.first[key] is None:
                raise UserError(
                    f"{key} has no value for the first trial. Give one in search.first."
                )


def _by_short_key(tree: Tree, by_key: dict[str, Any]) -> dict[str, Any]:
    last = f"stages.{tree['stages'][-1]['name']}."
    return {
        full_key.removeprefix(last): value
        for key, value in by_key.items()
        for full_key in full_keys(tree, key)
    }


def _within_stage(key: str) -> str:
    return key.split(".", 2)[2] if key.startswith("stages.") else key


def _value_in(tree: Tree, key: str) -> Any:
    return flattened(tree).get(full_keys(tree, key)[0])
