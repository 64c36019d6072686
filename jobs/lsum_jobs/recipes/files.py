"""Loads a `Recipe` from its YAML file, the files that it extends, and the command's changes."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import IO, Any, Self

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.resolver import VersionedResolver

from lsum_core.errors import UserError
from lsum_jobs.recipes.errors import checked
from lsum_jobs.recipes.overrides import Change, Tree, merged, with_value
from lsum_jobs.recipes.schema import Recipe

BUILT_IN = Path(__file__).resolve().parent
_YES_OR_NO = re.compile("[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF")


@dataclass(frozen=True)
class RecipeFiles:
    """A recipe as plain data, with its built-in part kept apart from the user's."""

    source: str  # the file or the name that the user gave
    built_in: Tree  # the built-in recipe that it is or extends; empty if there is none
    own: list[Tree]  # the user's files, each after the one that it extends

    @classmethod
    def read(cls, source: str) -> Self:
        trees = _read_with_bases(_find(source, Path()), ())
        built_in = (tree for file, tree in trees.items() if file.parent == BUILT_IN)
        own = [tree for file, tree in trees.items() if file.parent != BUILT_IN]
        return cls(source, reduce(_extended, built_in, {}), own)

    def tree(self, changes: Iterable[Change] = ()) -> Tree:
        tree = reduce(_extended, self.own, self.built_in)
        for key, value in changes:
            tree = with_value(tree, key, value)
        return tree

    def recipe(self, changes: Iterable[Change] = ()) -> Recipe:
        return validated(self.tree(changes), self.source)


def built_in_names() -> list[str]:
    return sorted(file.stem for file in BUILT_IN.glob("*.yaml"))


def load_recipe(source: str, changes: Iterable[Change] = ()) -> Recipe:
    """Return the recipe in a file, or the built-in one of that name, with the changes applied."""
    return RecipeFiles.read(source).recipe(changes)


def write_recipe(source: str, stream: IO[str]) -> None:
    """Write a recipe as one file that extends no other. It has no `name`, so it gets its file's."""
    tree = RecipeFiles.read(source).tree()
    validated(tree, source)
    keys = [key for key in Recipe.model_fields if key in tree and key != "name"]
    yaml = _yaml()
    yaml.default_flow_style, yaml.width = None, 100
    yaml.dump({key: tree[key] for key in keys}, stream)


def validated(tree: Tree, source: str) -> Recipe:
    return checked(Recipe, tree, source)


def parse_assignment(assignment: str) -> Change:
    key, equals, value = assignment.partition("=")
    if not equals:
        raise UserError(f"--set {assignment}: write KEY=VALUE, as in --set epochs=2.")
    try:
        return key.strip(), _parse(value)
    except (YAMLError, TypeError, ValueError):
        return key.strip(), value  # A value such as *.csv is not YAML, but is fine as text.


class _Resolver(VersionedResolver):
    """YAML 1.2's types, except that yes, no, on and off are booleans and a date is text."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, "true" if _YES_OR_NO.fullmatch(str(value)) else value, implicit)
        return self.DEFAULT_SCALAR_TAG if tag == "tag:yaml.org,2002:timestamp" else tag


def _yaml() -> YAML:
    yaml = YAML()  # Its "safe" mode would let a key be repeated in a mapping that has a `<<`.
    yaml.Resolver = _Resolver
    return yaml


def _parse(text: str | bytes) -> Any:
    """Return YAML as plain data, in which an anchor and its aliases are separate copies."""
    return json.loads(json.dumps(_yaml().load(text), default=str))


def _find(source: str, folder: Path) -> Path:
    for file in (folder / os.path.expanduser(source), BUILT_IN / f"{source}.yaml"):  # noqa: PTH111
        if file.is_file():
            return file.resolve()
    raise UserError(
        f"No such recipe: {source}. Give a YAML file, or one of {', '.join(built_in_names())}."
    )


def _read_with_bases(file: Path, extended_by: tuple[Path, ...]) -> dict[Path, Tree]:
    """Return the content of each file that this one extends, and then its own."""
    if file in extended_by:
        raise UserError(f"{file} extends itself.")
    try:
        tree = _parse(file.read_bytes())
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{file}, line {line}: not valid YAML ({error.problem}).") from error
    except (YAMLError, TypeError, ValueError) as error:
        raise UserError(f"{file} is not YAML in UTF-8.") from error
    stages = tree.get("stages", []) if isinstance(tree, dict) else None
    if not isinstance(stages, list) or not all(isinstance(stage, dict) for stage in stages):
        raise UserError(f"{file} must hold keys and values, and `stages` a list of those.")

    _anchor_paths(tree, file.parent)
    tree.setdefault("name", file.stem)
    if "extends" not in tree:
        return {file: tree}
    base = _find(str(tree.pop("extends")), file.parent)
    return _read_with_bases(base, (*extended_by, file)) | {file: tree}


def _extended(base: Tree, tree: Tree) -> Tree:
    """Return `tree` laid over `base`. If it lists stages, only those run, merged by name."""
    inherited = {str(stage.get("name")): stage for stage in base.get("stages", [])}
    stages = [merged(inherited.get(str(s.get("name")), {}), s) for s in tree.get("stages", [])]
    return merged(base, tree | {"stages": stages} if stages else tree)


def _anchor_paths(tree: Tree, folder: Path) -> None:
    """Make the paths in a recipe absolute. They are relative to the folder of its file."""

    def anchored(path: object) -> object:
        if not isinstance(path, str):
            return list(map(anchored, path)) if isinstance(path, list) else path
        is_anchored = path.startswith(("$", "~")) or "://" in path
        return path if is_anchored else os.path.normpath(folder / path)

    if isinstance(model := tree.get("model"), str) and (folder / model).is_dir():
        tree["model"] = anchored(model)
    if isinstance(evaluation := tree.get("evaluation"), dict):
        for key in ("entailment_model", "bertscore_model"):
            if isinstance(model := evaluation.get(key), str) and (folder / model).is_dir():
                evaluation[key] = anchored(model)
    for stage in tree.get("stages", []):
        if isinstance(data := stage.get("data"), dict):
            splits = data.keys() & {"train", "validation", "test"}
            data.update({split: anchored(data[split]) for split in splits})
        if isinstance(augment := stage.get("augment"), dict):
            sources = augment.keys() & {"synonyms", "vectors"}
            augment.update({source: anchored(augment[source]) for source in sources})
