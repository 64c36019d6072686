"""How a run's folder is recognised, and where in it the model and its evaluations are."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, StrictInt, ValidationError

from lsum_core.errors import UserError
from lsum_core.storage import FORMAT, Location, require_format

RUN_FILE = "run.json"
MODEL = "model"
SPLITS = ("test", "validation")  # These are a run's evaluations, the preferred one first.
STAGING = ".lsum-export"  # It holds a new model and its scores until they have replaced the old.
LARGEST_RUN_FILE = 16 << 20  # lsum's has a few kilobytes, so a larger one need not be read.


class _Named(BaseModel):
    model_config = ConfigDict(extra="allow")

    name: str


class _Recipe(_Named):
    stages: list[_Named]


class _AnyFormat(BaseModel):
    format: StrictInt
    recipe: dict[str, Any]


class RunRecord(BaseModel):
    """The content of `run.json`."""

    format: StrictInt
    recipe: _Recipe
    built_in: _Recipe | None = None  # the built-in recipe that it is or extends, as it was then
    model: str  # the starting model's digest
    data: dict[str, str]  # each stage's digest of its corpus
    stages: list[str]  # the names of the stages' folders


Shape = TypeVar("Shape", bound=BaseModel)


def _parse(folder: Location, shape: type[Shape]) -> Shape | None:
    file = folder / RUN_FILE
    if not file.is_file() or file.size > LARGEST_RUN_FILE:
        return None
    try:
        return shape.model_validate_json(file.read_bytes())
    except ValidationError:
        return None


def read_run(folder: Location) -> RunRecord | None:
    """Return the record of the last run here, if any. Refuse a `run.json` that is not lsum's."""
    file = folder / RUN_FILE
    if not file.is_file() and not file.is_folder():
        return None
    if stored := _parse(folder, _AnyFormat):
        require_format(stored.model_dump(), file, FORMAT)
    if record := _parse(folder, RunRecord):
        return record
    raise UserError(
        f"{file} is another program's, or is damaged, and would be overwritten. Give --out another "
        "folder."
    )


def is_run(folder: Location) -> bool:
    """Return whether the folder has a `run.json` that lsum wrote. Other programs use the name."""
    return _parse(folder, RunRecord) is not None


def run_of(folder: Location) -> Location | None:
    """Return the run whose `model`, `validation` or `test` this folder is."""
    is_bucket = not folder.is_local and not folder.parent.path
    is_part = folder.name in (MODEL, *SPLITS) and not is_bucket
    return folder.parent if is_part and is_run(folder.parent) else None


def is_swapping(run: Location) -> bool:
    """Return whether a whole new model is staged. From then on it is the run's model."""
    return (run / STAGING / MODEL).manifest() is not None


def readable_folder(folder: Location) -> Location:
    """Return where to read this folder: its staged replacement, if a swap has not finished."""
    run = run_of(folder)
    return run / STAGING / folder.name if run and is_swapping(run) else folder
