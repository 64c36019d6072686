"""A recipe's YAML file, with what it extends and the command line's changes, to a `Recipe`."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from lsum_core.errors import UserError
from lsum_jobs.recipes.errors import explain
from lsum_jobs.recipes.overrides import Tree, merged, with_value
from lsum_jobs.recipes.schema import Recipe

BUILT_IN = Path(__file__).resolve().parent
FORMER = BUILT_IN / "former"  # see editions.py


class _Loader(yaml.SafeLoader):
    """PyYAML lets the later of two equal keys win, and a setting would be lost unseen."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value!r} is repeated", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)  # no dates here
# PyYAML follows YAML 1.1, in which 3e-5 is text.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), list("-+0123456789")
)


def built_in_names() -> list[str]:
    return sorted(file.stem for file in BUILT_IN.glob("*.yaml"))


def load_recipe(
    recipe: str, changes: Iterable[tuple[str, object]] = (), *, former: bool = False
) -> Recipe:
    """`recipe` is a file or a built-in name, and `changes` are dotted keys with their values."""
    tree = _read(_find(recipe, Path(), former), (), former)
    for key, value in changes:
        tree = with_value(tree, key, value)
    return validated(tree, recipe)


def written_out(recipe: str, *, former: bool = False) -> str:
    """As one file that extends no other. A copy of it is named after its own file."""
    tree = _read(_find(recipe, Path(), former), (), former)
    validated(tree, recipe)
    keys = [key for key in Recipe.model_fields if key in tree and key != "name"]
    unshared = json.loads(json.dumps({key: tree[key] for key in keys}))  # or YAML writes anchors
    return yaml.safe_dump(unshared, sort_keys=False, default_flow_style=None, width=100)


def validated(tree: Tree, source: str) -> Recipe:
    try:
        return Recipe.model_validate(tree)
    except ValidationError as error:
        raise UserError(f"{source}: {explain(error, Recipe, tree)}") from error


def parse_assignment(assignment: str) -> tuple[str, object]:
    key, equals, value = assignment.partition("=")
    if not equals:
        raise UserError(f"--set {assignment}: write KEY=VALUE, as in --set epochs=2.")
    try:
        return key.strip(), yaml.load(value, _Loader)
    except yaml.YAMLError:  # such as *.csv, which is fine as text
        return key.strip(), value


def _find(recipe: str, folder: Path, former: bool) -> Path:
    built_in = [each / f"{recipe}.yaml" for each in ((FORMER, BUILT_IN) if former else (BUILT_IN,))]
    for file in (folder / os.path.expanduser(recipe), *built_in):  # noqa: PTH111
        if file.is_file():
            return file.resolve()
    raise UserError(
        f"No such recipe: {recipe}. Give a YAML file, or one of {', '.join(built_in_names())}."
    )


def _read(file: Path, extending: tuple[Path, ...], former: bool) -> Tree:
    if file in extending:
        raise UserError(f"{file} extends itself.")
    try:
        tree = yaml.load(file.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{file}, line {line}: not valid YAML ({error.problem}).") from error
    except yaml.YAMLError as error:
        raise UserError(f"{file} is not YAML in UTF-8.") from error
    stages = tree.get("stages", []) if isinstance(tree, dict) else None
    if not isinstance(stages, list) or not all(isinstance(stage, dict) for stage in stages):
        raise UserError(f"{file} must hold keys and values, and `stages` a list of those.")

    _anchor_paths(tree, file.parent)
    tree.setdefault("name", file.stem)
    if "extends" not in tree:
        return tree
    former = former and file.parent != BUILT_IN  # today's recipes extend only today's
    base = _read(_find(str(tree.pop("extends")), file.parent, former), (*extending, file), former)
    # The recipe's own list decides which stages run. Each starts from its namesake in the base.
    inherited = {str(stage.get("name")): stage for stage in base.get("stages", [])}
    if stages:
        tree["stages"] = [merged(inherited.get(str(each.get("name")), {}), each) for each in stages]
    return merged(base, tree)


def _anchor_paths(tree: Tree, folder: Path) -> None:
    """A path in a file is relative to that file."""

    def anchored(path: object) -> object:
        if not isinstance(path, str):
            return list(map(anchored, path)) if isinstance(path, list) else path
        whole = path.startswith(("$", "~")) or "://" in path
        return path if whole else os.path.normpath(folder / path)

    if isinstance(model := tree.get("model"), str) and (folder / model).is_dir():
        tree["model"] = anchored(model)
    for stage in tree.get("stages", []):
        if isinstance(data := stage.get("data"), dict):
            splits = data.keys() & {"train", "validation", "test"}
            data.update({split: anchored(data[split]) for split in splits})
        if isinstance(augment := stage.get("augment"), dict):
            sources = augment.keys() & {"synonyms", "vectors"}
            augment.update({source: anchored(augment[source]) for source in sources})
