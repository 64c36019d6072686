"""Changes a recipe by dotted keys, as `--set` and a search do, while it is still plain data."""

import copy
from typing import Any

from lsum_core.errors import UserError
from lsum_jobs.recipes.errors import keys_of, nearest
from lsum_jobs.recipes.schema import Recipe, Stage

Tree = dict[str, Any]
Change = tuple[str, Any]  # a dotted key and its new value


class UnknownKey(UserError):
    """A change names a key or a stage that the recipe cannot have."""


def full_keys(tree: Tree, key: str) -> list[str]:
    """Return `stages.NAME.KEY` for each stage that the key means, or else a top-level key."""
    first, *rest = key.split(".")
    names = [stage.get("name") for stage in tree.get("stages", [])]
    if first == "stages" and len(rest) > 1:
        name, inner = rest[0], ".".join(rest[1:])
        if name != "*" and name not in names:
            raise UnknownKey(f"{key}: the stages are {', '.join(map(str, names))}.")
        return [f"stages.{each}.{inner}" for each in names if name in ("*", each)]
    if first in Recipe.model_fields and first != "stages":
        return [key]
    if first in Stage.model_fields and names:
        return [f"stages.{names[-1]}.{key}"]
    if first in names:
        raise UnknownKey(f"Unknown key {key!r}. Did you mean 'stages.{key}'?")
    known = [each for each in (*keys_of(Recipe), *keys_of(Stage)) if each != "stages"]
    raise UnknownKey(f"Unknown key {key!r}.{nearest(key, known)}")


def with_value(tree: Tree, key: str, value: object) -> Tree:
    tree = copy.deepcopy(tree)
    for full_key in full_keys(tree, key):
        node, parts = tree, full_key.split(".")
        if parts[0] == "stages":
            node = next(stage for stage in tree["stages"] if str(stage.get("name")) == parts[1])
            parts = parts[2:]
        if parts[:2] in (["search", "space"], ["search", "first"]):  # Their keys hold dots.
            parts = [*parts[:2], ".".join(parts[2:])] if parts[2:] else parts
        change: Any = value
        for part in reversed(parts):
            change = {part: change}
        changed = merged(node, change)
        node.clear()
        node.update(changed)
    return tree


def merged(base: Tree, changes: Tree) -> Tree:
    """Return `base` with the changes. Mappings merge key by key, and anything else is replaced."""
    result = dict(base)
    if "epochs" in changes and "steps" not in changes:  # Inherited steps would override epochs.
        result.pop("steps", None)
    for key, value in changes.items():
        both_mappings = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both_mappings else value
    return result


def flattened(tree: Tree, prefix: str = "") -> Tree:
    """Return a recipe's values by their full dotted keys."""
    flat: Tree = {}
    for key, value in tree.items():
        if key == "stages":
            value = {stage["name"]: stage for stage in value}
        flat |= (
            flattened(value, f"{prefix}{key}.")
            if isinstance(value, dict)
            else {prefix + key: value}
        )
    return flat
