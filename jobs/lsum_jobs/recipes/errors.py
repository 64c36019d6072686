"""Turns what pydantic finds wrong in a recipe into a message that a person can act on."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from lsum_core.errors import UserError

Model = TypeVar("Model", bound=BaseModel)


def checked(settings: type[Model], tree: Mapping[str, Any], source: str) -> Model:
    """Return the settings that the tree holds, or raise a `UserError` that names its source."""
    try:
        return settings.model_validate(tree)
    except ValidationError as error:
        raise UserError(f"{source}: {_explain(error, settings, tree)}") from error


def _section(annotation: Any) -> type[BaseModel] | None:
    """Return the settings class that a field holds, alone or in a container."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_section, get_args(annotation))), None)


def keys_of(settings: type[BaseModel]) -> Iterator[str]:
    for name, field in settings.model_fields.items():
        yield name
        if name not in ("stages", "space") and (section := _section(field.annotation)):
            yield from (f"{name}.{key}" for key in keys_of(section))


def nearest(key: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the closest known key, even one in another section."""
    by_last_part = {each.rpartition(".")[2]: each for each in sorted(known, key=len, reverse=True)}
    close = get_close_matches(key.rpartition(".")[2].lower(), by_last_part, n=1)
    return f" Did you mean {by_last_part[close[0]]!r}?" if close else " docs/recipes.md lists them."


def _explain(error: ValidationError, settings: type[BaseModel], tree: Mapping[str, Any]) -> str:
    # A misspelt key also makes the right one missing, so it comes first.
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    parts = [str(part) for part in problem["loc"]]
    if parts[:1] == ["stages"] and len(parts) > 1:
        parts[1] = str(tree["stages"][int(parts[1])].get("name", parts[1]))
    if problem["type"] == "extra_forbidden":
        for part in problem["loc"][:-1]:
            if part in settings.model_fields:
                settings = _section(settings.model_fields[str(part)].annotation) or settings
        return f"unknown key {'.'.join(parts)!r}.{nearest(parts[-1], keys_of(settings))}"
    place = f"{'.'.join(parts)}: " if parts else ""
    if problem["type"] in ("value_error", "missing"):
        return f"{place}{problem['msg'].removeprefix('Value error, ')}."
    return f"{place}{problem['msg']}, not {problem['input']!r}."
